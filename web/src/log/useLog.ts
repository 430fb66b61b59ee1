import { useEffect, useEffectEvent, useState } from "react";
import { api, isPassing, unwrap } from "../api/client";

const REQUEST_BYTES = 2_000_000;
// Small enough to take in between two frames.
const SLICE_BYTES = 128_000;
const POLL_MS = 60;
const RETRY_MS = 1000;

interface Reading {
  /** The size of the whole log, once that is known. */
  size?: number;
  read: number;
  error?: Error;
}

interface Source {
  run: string;
  step: number;
  /** A service that the attempt started, whose log is read in place of the attempt's. */
  service?: string;
  /** An agent's events, in place of the text. */
  transcript?: boolean;
}

/** What takes in the bytes. Of a log over its limit, it gets only the end. */
interface Sink {
  limits: { characters: number };
  append(bytes: Uint8Array): void;
  skip(): void;
}

const rest = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

async function readChunk(
  { run, step, service, transcript }: Source,
  offset: number,
  wait: boolean,
  signal: AbortSignal,
) {
  const call = api.GET("/api/v1/runs/{run}/steps/{step}/log", {
    params: { path: { run, step }, query: { offset, length: REQUEST_BYTES, wait, service, transcript } },
    parseAs: "arrayBuffer",
    signal,
  });
  const bytes = new Uint8Array((await unwrap(call)) ?? new ArrayBuffer());
  return { bytes, size: Number((await call).response.headers.get("Log-Size")) };
}

/** Reads an attempt's log into a buffer, and goes on reading for as long as the attempt is live. */
export function useLog<Buffer extends Sink>(
  { run, step, service, transcript }: Source,
  live: boolean,
  create: () => Buffer,
) {
  const [log, setLog] = useState<Reading & { buffer: Buffer }>(() => ({ buffer: create(), read: 0 }));
  const isLive = useEffectEvent(() => live);
  const newBuffer = useEffectEvent(create);

  useEffect(() => {
    const buffer = newBuffer();
    const stop = new AbortController();
    const reading: Reading = { read: 0 };
    const publish = () => stop.signal.aborted || setLog({ ...reading, buffer });

    /** Reads once, and says whether there may be more. */
    async function readOn(): Promise<boolean> {
      // Only a read that began after the attempt's end is sure to see its last bytes.
      const wasLive = isLive();
      const { bytes, size } = await readChunk(
        { run, step, service, transcript },
        reading.read,
        wasLive && reading.size !== undefined,
        stop.signal,
      );
      reading.size = size;
      if (size - reading.read > buffer.limits.characters + REQUEST_BYTES) {
        buffer.skip();
        reading.read = size - buffer.limits.characters;
        return true;
      }
      for (let at = 0; at < bytes.length && !stop.signal.aborted; at += SLICE_BYTES) {
        if (at > 0) await rest(0);
        buffer.append(bytes.subarray(at, at + SLICE_BYTES));
      }
      reading.read += bytes.length;
      publish();
      if (reading.read < size) return true;
      await rest(POLL_MS);
      return wasLive;
    }

    async function readAll() {
      for (let more = true; more && !stop.signal.aborted; ) {
        more = await readOn().catch((error: Error) => {
          if (isPassing(error)) return rest(RETRY_MS).then(() => true);
          reading.error = error;
          publish();
          return false;
        });
      }
    }

    void readAll();
    return () => stop.abort();
  }, [run, step, service, transcript]);

  return log;
}
