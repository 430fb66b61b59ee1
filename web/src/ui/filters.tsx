import { NativeSelect, TextInput } from "@mantine/core";
import { useDebouncedCallback, useHotkeys } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { projectsQuery } from "../api/listQueries";
import { useUrlState } from "./useUrlState";

/** A text box that keeps its text in the address, under `name`. */
export function SearchFilter({ name, label }: { name: string; label: string }) {
  const [url, setUrl] = useUrlState();
  const stored = url[name] ?? "";
  const [text, setText] = useState(stored);
  const input = useRef<HTMLInputElement>(null);
  const store = useDebouncedCallback((value: string) => setUrl({ [name]: value.trim() }), 200);
  useHotkeys([["/", () => input.current?.focus()]]);
  // The address lags behind typing, so it only leads while the box is not in use.
  useEffect(() => {
    if (document.activeElement !== input.current) setText(stored);
  }, [stored]);
  return (
    <TextInput
      ref={input}
      type="search"
      size="xs"
      flex="1 1 300px"
      aria-label={label}
      placeholder={label}
      leftSection={<IconSearch size={14} />}
      value={text}
      onChange={({ target }) => {
        setText(target.value);
        store(target.value);
      }}
    />
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  /** What choosing nothing is called. */
  all: string;
  options: { value: string; label: string }[];
}

/** A menu that keeps its choice in the address, under `name`. */
export function ChoiceFilter({ name, label, all, options }: ChoiceProps) {
  const [url, setUrl] = useUrlState();
  const chosen = url[name] ?? "";
  const offered = [{ value: "", label: all }, ...options];
  // An address can name what is gone. The menu shows that, or it would claim that nothing is filtered.
  if (!offered.some(({ value }) => value === chosen)) offered.push({ value: chosen, label: chosen });
  return (
    <NativeSelect
      size="xs"
      maw={200}
      aria-label={label}
      data={offered}
      value={chosen}
      onChange={({ target }) => setUrl({ [name]: target.value })}
    />
  );
}

export function ProjectFilter() {
  const projects = useQuery(projectsQuery).data ?? [];
  return (
    <ChoiceFilter
      name="project"
      label="Project"
      all="All projects"
      options={projects.map(({ name }) => ({ value: name, label: name }))}
    />
  );
}
