import { IconFolder, IconGitBranch, IconTrash } from "@tabler/icons-react";
import { useState } from "react";
import { forPages } from "../api/advice";
import type { Project } from "../api/types";
import { BrokenWorkflows, FetchNow, FetchProblem } from "../projects/sync";
import { useCan } from "../session/useSession";
import { capitalize } from "../ui/format";
import { Hash } from "../ui/Hash";
import { IconButton } from "../ui/IconButton";
import { Notice } from "../ui/Notice";
import { Tag } from "../ui/Tag";
import { TextButton } from "../ui/TextButton";
import { Ago } from "../ui/time";
import { Entry, Item } from "./Entry";
import {
  ChangeBranchDialog,
  CredentialDialog,
  HostAccessDialog,
  MoveProjectDialog,
  PushHookDialog,
  RemoveProjectDialog,
} from "./projectDialogs";

const dialogs = {
  branch: ChangeBranchDialog,
  remove: RemoveProjectDialog,
  credential: CredentialDialog,
  hook: PushHookDialog,
  hostAccess: HostAccessDialog,
  move: MoveProjectDialog,
};

export function ProjectCard({ project }: { project: Project }) {
  const { name, path, folder, branch, commit, in_force, problem, remote, host_access } = project;
  const isAdmin = useCan("admin", name);
  const isAdminEverywhere = useCan("admin");
  const [dialog, setDialog] = useState<keyof typeof dialogs>();
  const Dialog = dialog && dialogs[dialog];
  const offer = (opens: keyof typeof dialogs, verb: string, noun: string) =>
    isAdmin && (
      <TextButton aria-label={`${verb} the ${noun} of ${name}`} onClick={() => setDialog(opens)}>
        {verb}
      </TextButton>
    );
  return (
    <Entry
      name={name}
      about={folder ?? path}
      tags={<Tag>{remote ? "Remote" : "Local"}</Tag>}
      actions={
        isAdmin && (
          <>
            {isAdminEverywhere && !remote && (
              <IconButton icon={IconFolder} label={`Change the folder of ${name}`} onClick={() => setDialog("move")} />
            )}
            <IconButton
              icon={IconGitBranch}
              label={`Change the branch of ${name}`}
              onClick={() => setDialog("branch")}
            />
            <IconButton icon={IconTrash} label={`Remove ${name}`} onClick={() => setDialog("remove")} />
          </>
        )
      }
      items={
        <>
          <Item name="Branch">{branch}</Item>
          <Item name="Last seen">{commit && <Hash of={commit} />}</Item>
          <Item name="In force">{in_force && <Hash of={in_force} />}</Item>
          <Item
            name="Host access"
            action={isAdminEverywhere && offer("hostAccess", host_access ? "Withdraw" : "Grant", "host access")}
          >
            {host_access ? "On" : "Off: every step is sandboxed"}
          </Item>
          {remote && (
            <>
              <Item name="Last fetch" action={<FetchNow project={name} />}>
                {remote.fetched_at && <Ago time={remote.fetched_at} />}
              </Item>
              <Item
                name="Credential"
                action={offer("credential", remote.has_credential ? "Replace" : "Set", "credential")}
              >
                {remote.has_credential && "Stored"}
              </Item>
              <Item name="Push webhook" action={offer("hook", remote.has_hook ? "Renew" : "Set up", "push webhook")}>
                {remote.has_hook && "Has a secret"}
              </Item>
            </>
          )}
        </>
      }
    >
      {problem && (
        <Notice tone="warn">
          <span className="prose">{capitalize(forPages(problem))}</span>
        </Notice>
      )}
      <FetchProblem project={project} />
      <BrokenWorkflows project={project} />
      {Dialog && <Dialog project={project} onClose={() => setDialog(undefined)} />}
    </Entry>
  );
}
