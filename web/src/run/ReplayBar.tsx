import { Button, Slider } from "@mantine/core";
import { useThrottledCallback } from "@mantine/hooks";
import { IconChevronLeft, IconChevronRight, IconPlayerPause, IconPlayerPlay } from "@tabler/icons-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { narrate } from "../activity/narrate";
import type { RunEvent } from "../api/types";
import { formatCount } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import classes from "./ReplayBar.module.css";
import { useRunUrl } from "./useRunUrl";

const PLAY_STEP_MS = 600;
// Browsers limit how often the address may change.
const ADDRESS_MS = 120;

/** The moments worth stepping to. Events of one instant count as one, and those of mere bookkeeping not at all. */
function stopsOf(events: RunEvent[]): number[] {
  const notable = new Set(events.filter((event) => !narrate(event, events).minor).map(({ time }) => time));
  return events
    .filter(({ time }, index) => notable.has(time) && events[index + 1]?.time !== time)
    .map(({ seq }) => seq);
}

/** Moves the page through a run's past. */
export function ReplayBar({ events, last, at }: { events: RunEvent[]; last: number; at?: number }) {
  const { change } = useRunUrl();
  const [playing, setPlaying] = useState(false);
  // The thumb runs ahead of the address until that has caught up.
  const [ahead, setAhead] = useState<number>();
  if (ahead === (at ?? last)) setAhead(undefined);
  const position = ahead ?? at ?? last;

  const store = useThrottledCallback((seq: number) => change({ at: seq < last ? seq : undefined }), ADDRESS_MS);
  function goTo(seq: number, play = false) {
    setAhead(seq);
    store(seq);
    setPlaying(play && seq < last);
  }

  const stops = useMemo(() => stopsOf(events), [events]);
  const next = () => stops.find((seq) => seq > position) ?? last;
  const previous = () => stops.findLast((seq) => seq < position) ?? 1;
  const advance = useEffectEvent(() => goTo(next(), true));
  useEffect(() => {
    if (!playing) return;
    const timer = setInterval(() => advance(), PLAY_STEP_MS);
    return () => clearInterval(timer);
  }, [playing]);

  const event = events[position - 1];
  return (
    <section className={classes.bar} aria-label="Replay">
      <IconButton
        icon={playing ? IconPlayerPause : IconPlayerPlay}
        label={playing ? "Pause the replay" : "Replay the run"}
        onClick={() => goTo(position < last ? position : 1, !playing)}
      />
      <IconButton icon={IconChevronLeft} label="Step back" repeats onClick={() => goTo(previous())} />
      <IconButton icon={IconChevronRight} label="Step forward" repeats onClick={() => goTo(next())} />
      <Slider
        className={classes.slider}
        size="sm"
        min={1}
        max={last}
        value={position}
        onChange={goTo}
        label={null}
        thumbLabel="Replay position"
        thumbValueText={event && `Event ${position}: ${event.node ?? ""} ${narrate(event, events).text}`}
      />
      <span className={classes.position} style={{ minWidth: `${formatCount(last).length * 2 + 3}ch` }}>
        {formatCount(position)} / {formatCount(last)}
      </span>
      <Button size="compact-xs" disabled={position === last} onClick={() => goTo(last)}>
        Latest
      </Button>
    </section>
  );
}
