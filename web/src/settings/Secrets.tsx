import { Button, Group } from "@mantine/core";
import { IconKey, IconPencil, IconPlus, IconTrash } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { forPages } from "../api/advice";
import { secretsQuery } from "../api/listQueries";
import type { Secret } from "../api/types";
import { useCan } from "../session/useSession";
import { Empty } from "../ui/Empty";
import { capitalize } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Card, type Column, Subline, Table } from "../ui/Table";
import { Ago } from "../ui/time";
import { RemoveSecretDialog, SetSecretDialog } from "./secretDialogs";

const columns: Column<Secret>[] = [
  {
    title: "Secret",
    cell: ({ name, source, problem }) => (
      <>
        <code>{name}</code>
        {source === "environment" && <Subline>From the server’s environment</Subline>}
        {source === "command" && <Subline>Fetched by its command when a step needs it</Subline>}
        {problem && <Notice tone="warn">{capitalize(forPages(problem))}</Notice>}
      </>
    ),
  },
  { title: "Set by", width: 140, secondary: true, cell: ({ set_by }) => set_by },
  { title: "Set", width: 120, cell: ({ set_at }) => set_at && <Ago time={set_at} /> },
];

export function Secrets({ project }: { project: string }) {
  const query = useQuery(secretsQuery(project));
  const isAdmin = useCan("admin", project);
  const [dialog, setDialog] = useState<{ set?: string } | { remove: string }>();
  const shared = { project, onClose: () => setDialog(undefined) };
  const actions: Column<Secret> = {
    title: "Actions",
    width: 90,
    end: true,
    cell: ({ name, source }) =>
      source === "stored" && (
        <Group gap={2} justify="flex-end" wrap="nowrap">
          <IconButton icon={IconPencil} label={`Replace ${name}`} onClick={() => setDialog({ set: name })} />
          <IconButton icon={IconTrash} label={`Remove ${name}`} onClick={() => setDialog({ remove: name })} />
        </Group>
      ),
  };
  return (
    <>
      <Loaded query={query}>
        {(secrets) =>
          secrets.length > 0 ? (
            <Table
              label="Secrets"
              columns={isAdmin ? [...columns, actions] : columns}
              rows={secrets}
              rowKey={({ name, source }) => source + name}
            />
          ) : (
            <Card>
              <Empty icon={IconKey} title="This project has no secrets" />
            </Card>
          )
        }
      </Loaded>
      {isAdmin ? (
        <Group>
          <Button variant="filled" leftSection={<IconPlus size={14} />} onClick={() => setDialog({})}>
            New secret
          </Button>
        </Group>
      ) : (
        <p className="muted">It takes an admin to set or remove one.</p>
      )}
      {dialog &&
        ("remove" in dialog ? (
          <RemoveSecretDialog name={dialog.remove} {...shared} />
        ) : (
          <SetSecretDialog name={dialog.set} {...shared} />
        ))}
    </>
  );
}
