import { ActionIcon, Switch, TextInput, Tooltip } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconChevronDown, IconChevronUp, IconDownload, IconSearch } from "@tabler/icons-react";
import { useRef, useState } from "react";
import { logUrl } from "../api/downloads";
import { capitalize, formatBytes, formatCount, plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { LIMITS, LogBuffer } from "./buffer";
import classes from "./Log.module.css";
import { LogRows } from "./LogRows";
import { useLog } from "./useLog";
import { useLogSearch } from "./useLogSearch";

interface Props {
  run: string;
  step: number;
  service?: string;
  live: boolean;
}

/** Shows the log of one attempt, or of a service that it started. Give it a key, so that the search and position belong to that attempt. */
export function LogViewer({ run, step, service, live }: Props) {
  const { buffer, size, read, error } = useLog({ run, step, service }, live, () => new LogBuffer());
  const [follow, setFollow] = useState(true);
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const search = useLogSearch(buffer, query);
  const count = search?.count ?? 0;
  const shown = Math.min(index, Math.max(count - 1, 0));
  const input = useRef<HTMLInputElement>(null);
  useHotkeys([["/", () => input.current?.focus()]]);

  function move(by: number) {
    setFollow(false);
    if (count > 0) setIndex((shown + by + count) % count);
  }

  const { firstRow, endRow } = buffer;

  return (
    <div className={classes.viewer}>
      <div className={classes.toolbar}>
        <TextInput
          ref={input}
          type="search"
          size="xs"
          flex={1}
          aria-label="Search the log"
          placeholder="Search the log"
          leftSection={<IconSearch size={14} />}
          value={query}
          onChange={({ target }) => {
            setQuery(target.value);
            setIndex(0);
            setFollow(false);
          }}
          onKeyDown={({ key, shiftKey }) => key === "Enter" && move(shiftKey ? -1 : 1)}
        />
        {search && (
          <>
            <output className={classes.count} aria-busy={!search.done}>
              {count > 0
                ? `${formatCount(shown + 1)} of ${formatCount(count)}`
                : search.done
                  ? "No match"
                  : "Searching"}
            </output>
            <IconButton
              icon={IconChevronUp}
              label="Previous match"
              repeats
              disabled={count === 0}
              onClick={() => move(-1)}
            />
            <IconButton
              icon={IconChevronDown}
              label="Next match"
              repeats
              disabled={count === 0}
              onClick={() => move(1)}
            />
          </>
        )}
        <Switch size="xs" mx={8} label="Follow" checked={follow} onChange={() => setFollow(!follow)} />
        <Tooltip label="Download the log">
          <ActionIcon component="a" href={logUrl(run, step, service)} download aria-label="Download the log">
            <IconDownload size={16} stroke={1.8} />
          </ActionIcon>
        </Tooltip>
      </div>
      {(buffer.skipped || firstRow > 0) && (
        <p className={classes.remark}>
          Past {formatBytes(LIMITS.characters)} or {plural(LIMITS.rows, "line")}, only the end of a log is shown
          {buffer.skipped && ", numbered from 1"}. Download it for the rest.
        </p>
      )}
      {endRow > firstRow ? (
        <LogRows
          {...{ buffer, firstRow, endRow, query, follow }}
          current={follow ? undefined : search?.row(shown)}
          onFollow={setFollow}
        />
      ) : (
        <p className={classes.nothing}>
          {size === undefined ? "" : live ? "Nothing has been printed yet." : "Nothing was printed."}
        </p>
      )}
      <p className={classes.status}>
        <span>{size !== undefined && `${plural(buffer.lines, "line")} · ${formatBytes(size)}`}</span>
        <span>
          {error ? capitalize(error.message) : size === undefined || read < size ? "Loading…" : live && "Live"}
        </span>
      </p>
    </div>
  );
}
