import { Button, Group, NativeSelect } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "../api/client";
import type { Reclaimed } from "../api/types";
import { runPath } from "../app/paths";
import { Failure } from "../ui/Failure";
import { Folded } from "../ui/Folded";
import { capitalize, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { type Column, Table } from "../ui/Table";

const ages = [
  { value: "", label: "All finished runs" },
  { value: "1d", label: "Finished over a day ago" },
  { value: "7d", label: "Finished over a week ago" },
  { value: "30d", label: "Finished over 30 days ago" },
];

const columns: Column<Reclaimed>[] = [
  {
    title: "Run",
    cell: ({ run, workflow }) => (
      <Link className="link" to={runPath(run, {}, "details")}>
        {workflow} {run}
      </Link>
    ),
  },
  { title: "What", width: 120, cell: ({ what }) => capitalize(what) },
  {
    title: "Its files stay at",
    cell: ({ ref, problem }) =>
      problem ? <Notice tone="warn">{capitalize(problem)}</Notice> : ref && <code>{ref}</code>,
  },
];

/** Reclaims in two steps: a dry run shows what would go, and only then is there a button that removes it. */
export function Worktrees({ project }: { project: string }) {
  const [age, setAge] = useState("");
  const sweep = useMutation({
    // Without a list it is a dry run. With one, runs that have ended since are spared.
    mutationFn: (listed?: Reclaimed[]) =>
      unwrap(
        api.POST("/api/v1/projects/{project}/gc", {
          params: { path: { project } },
          body: {
            dry_run: !listed,
            older_than: age || undefined,
            only: listed?.map(({ run, what }) => ({ run, what })),
          },
        }),
      ),
  });
  const { data: found, isPending } = sweep;
  const dry = sweep.variables === undefined;
  return (
    <>
      <Group gap={8}>
        <NativeSelect
          size="xs"
          aria-label="Which runs"
          data={ages}
          value={age}
          disabled={isPending}
          onChange={({ target }) => {
            setAge(target.value);
            sweep.reset();
          }}
        />
        <Button loading={isPending} onClick={() => sweep.mutate(undefined)}>
          See what would go
        </Button>
      </Group>
      <Failure error={sweep.error} />
      {found?.length === 0 && <Notice>There is nothing to reclaim.</Notice>}
      {found && found.length > 0 && (
        <Section
          title={
            dry
              ? "Nothing is removed yet"
              : `Reclaimed ${plural(found.filter(({ problem }) => !problem).length, "item")}`
          }
          aside={
            dry && (
              <Button variant="filled" color="red" onClick={() => sweep.mutate(found)}>
                Reclaim {plural(found.length, "item")}
              </Button>
            )
          }
        >
          <Folded items={found} noun="item" first={50}>
            {(shown) => (
              <Table
                stacks
                label={dry ? "What would go" : "What went"}
                columns={columns}
                rows={shown}
                rowKey={({ run, what }) => run + what}
              />
            )}
          </Folded>
        </Section>
      )}
    </>
  );
}
