import { ActionIcon, Button, Menu, Tooltip } from "@mantine/core";
import {
  IconAlertTriangleFilled,
  IconCloudCheck,
  IconCloudOff,
  IconCopy,
  IconDots,
  IconFile,
  IconGitCommit,
  IconPencil,
  IconPlayerPlay,
  IconRestore,
  IconTrash,
} from "@tabler/icons-react";
import { address, workflowPath } from "../app/paths";
import { nameOf } from "../files/names";
import { plural } from "../ui/format";
import { Meta, MetaItem } from "../ui/Meta";
import { Tag } from "../ui/Tag";
import { WorkspaceHeader } from "../ui/Workspace";
import { useDraft, useEditor, useLink, type ViewState } from "./draft/context";
import { colourOf } from "./draft/people";
import classes from "./Editor.module.css";
import { useIsGone } from "./News";

export function EditorHeader() {
  const { session, view } = useEditor();
  const { project, file } = session.at;
  const kind = useDraft((draft) => draft.kind);
  const exists = useDraft((draft) => draft.exists);
  const changed = useDraft((draft) => draft.changed);
  const canTry = kind === "workflow";
  const open = (dialog: ViewState["dialog"]) => () => view.set({ dialog });
  const remove = async () => (await session.edit({ op: "delete_file" })) && view.set({ dialog: "commit" });
  const listed = kind === "workflow" && exists;

  const trail = [
    { label: "Workflows", to: "/workflows" },
    { label: project, to: address(["workflows"], { project }) },
    ...(listed ? [{ label: nameOf(file), to: workflowPath(project, nameOf(file)) }] : []),
  ];
  const actions = (
    <>
      <People />
      {canTry && (
        <Button leftSection={<IconPlayerPlay size={14} />} onClick={open("try")}>
          Try this draft
        </Button>
      )}
      <Button
        variant={changed ? "filled" : "default"}
        leftSection={<IconGitCommit size={14} />}
        onClick={open("commit")}
      >
        Commit…
      </Button>
      <Menu position="bottom-end">
        <Menu.Target>
          <ActionIcon variant="default" size={30} aria-label="More for this file">
            <IconDots size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item
            disabled={!exists || kind === "project"}
            leftSection={<IconCopy size={14} />}
            onClick={open("copy-file")}
          >
            Make a copy…
          </Menu.Item>
          <Menu.Item disabled={kind === "project"} leftSection={<IconPencil size={14} />} onClick={open("rename-file")}>
            Rename the file…
          </Menu.Item>
          <Menu.Item disabled={!changed} leftSection={<IconRestore size={14} />} onClick={open("discard")}>
            Discard the draft…
          </Menu.Item>
          <Menu.Divider />
          <Menu.Item
            disabled={!exists}
            c={exists ? "var(--bad)" : undefined}
            leftSection={<IconTrash size={14} />}
            onClick={remove}
          >
            Delete the file…
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </>
  );
  return (
    <WorkspaceHeader trail={trail} title={listed ? "Edit" : nameOf(file)} actions={actions}>
      <Standing />
    </WorkspaceHeader>
  );
}

function Standing() {
  const { file, rename_to, exists, changed, broken, diagnostics, kind, foreign, graph } = useDraft((draft) => draft);
  const connected = useLink((link) => link.connected);
  const saving = useLink((link) => link.typing || link.filling || link.waiting > 0);
  const isGone = useIsGone();
  let standing = changed ? "Uncommitted changes" : "No changes";
  if (!exists) standing = isGone ? "No longer there" : "New file";
  return (
    <Meta>
      <Tag tone={changed ? "active" : "neutral"}>{standing}</Tag>
      {diagnostics.length > 0 && (exists || broken || graph?.nodes.length !== 0) && (
        <Tag tone="bad" icon={IconAlertTriangleFilled}>
          {broken && kind === "workflow" && !foreign
            ? "The YAML is broken: this is its last good graph"
            : plural(diagnostics.length, "mistake")}
        </Tag>
      )}
      <MetaItem icon={IconFile} label="File">
        {file}
      </MetaItem>
      {rename_to && <Tag>Becomes {nameOf(rename_to)}</Tag>}
      <MetaItem icon={connected ? IconCloudCheck : IconCloudOff} label="Connection">
        {connected ? (saving ? "Saving…" : "Draft saved") : "Offline: what you type is kept in this tab"}
      </MetaItem>
    </Meta>
  );
}

function People() {
  const names = new Set(useLink((link) => link.others).map(({ person = "" }) => person));
  return [...names].map((person) => (
    <Tooltip key={person} label={`${person} is here too`}>
      <span
        role="img"
        aria-label={`${person} is here too`}
        className={classes.person}
        style={{ background: colourOf(person) }}
      >
        {person.charAt(0).toUpperCase()}
      </span>
    </Tooltip>
  ));
}
