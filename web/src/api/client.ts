import createClient from "openapi-fetch";
import { forPages } from "./advice";
import { idempotency } from "./idempotency";
import type { paths } from "./schema.gen";
import type { Diagnostic, ErrorBody } from "./types";

export const api = createClient<paths>();
api.use(idempotency());

/** A refusal by the server, or, with status 0, no answer from it. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly diagnostics: Diagnostic[] = [],
    /** The node that a refused rewind has to start before. */
    readonly rewindBefore?: string,
  ) {
    super(message);
  }
}

/** Says whether asking again could help. */
export const isPassing = (error: unknown) => error instanceof ApiError && (error.status === 0 || error.status > 500);

/** Returns the body of an answer, and throws an ApiError for anything else. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: ErrorBody; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => {
    throw new ApiError("The server is unreachable.", 0);
  });
  if (response.ok) return data as T;
  // A proxy in front of the server answers in its own shape.
  const message = forPages(error?.error ?? `The server answered ${response.status}.`);
  throw new ApiError(message, response.status, error?.diagnostics, error?.rewind_before);
}
