import { Checkbox, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { pushHookUrl } from "../api/addresses";
import { api, unwrap } from "../api/client";
import { projectsQuery } from "../api/listQueries";
import type { Project } from "../api/types";
import { refreshLists } from "../live/refresh";
import { Copyable } from "../ui/Copyable";
import { FormDialog, field } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { SecretInput } from "../ui/SecretInput";
import { ShownOnce } from "../ui/ShownOnce";
import { OpenWork } from "./OpenWork";
import { useFormChange } from "./useFormChange";

interface Props {
  project: Project;
  onClose: () => void;
}

const HOST_ACCESS =
  "Its steps run outside the sandbox. Whoever can push to it can read the server’s keys and every project’s data.";
const CREDENTIALS = "A token or user:token for https, or a private key with no passphrase for ssh.";

export function AddProjectDialog({ onClose }: Pick<Props, "onClose">) {
  const [path, setPath] = useState("");
  const change = useFormChange(projectsQuery, onClose, (form) => {
    const body = {
      path: field(form, "path") ?? "",
      name: field(form, "name"),
      branch: field(form, "branch"),
      credential: field(form, "credential"),
      host_access: form.has("host_access"),
    };
    return unwrap(api.POST("/api/v1/projects", { body }));
  });
  return (
    <FormDialog title="Add a project" submit="Add the project" {...change}>
      <TextInput
        name="path"
        label="Path or URL"
        description="A remote such as https://example.com/team/shop.git, or the absolute path of a checkout on the server’s machine."
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        onChange={({ target }) => setPath(target.value)}
        required
        data-autofocus
      />
      {!path.trim().startsWith("/") && (
        <SecretInput name="credential" label="Credential" description={`Only for a private remote. ${CREDENTIALS}`} />
      )}
      <TextInput name="name" label="Name" placeholder="The repository’s name" />
      <TextInput name="branch" label="Tracked branch" placeholder="The repository’s own" />
      <Checkbox name="host_access" label="Host access" description={HOST_ACCESS} />
    </FormDialog>
  );
}

export function HostAccessDialog({ project: { name, host_access }, onClose }: Props) {
  const change = useFormChange(projectsQuery, onClose, () =>
    unwrap(
      api.PUT("/api/v1/projects/{project}/host-access", {
        params: { path: { project: name } },
        body: { host_access: !host_access },
      }),
    ),
  );
  if (host_access) {
    return (
      <FormDialog title={`Withdraw the host access of ${name}?`} submit="Withdraw host access" {...change}>
        <p>
          Every step that starts from now on is sandboxed, also in unfinished runs. A step that needs more than the
          sandbox fails. Steps that are running keep their access until they end.
        </p>
      </FormDialog>
    );
  }
  return (
    <FormDialog title={`Grant host access to ${name}?`} submit="Grant host access" danger {...change}>
      <p>{HOST_ACCESS}</p>
    </FormDialog>
  );
}

export function MoveProjectDialog({ project: { name, folder }, onClose }: Props) {
  const change = useFormChange(projectsQuery, onClose, (form) =>
    unwrap(
      api.PUT("/api/v1/projects/{project}/folder", {
        params: { path: { project: name } },
        body: { folder: field(form, "folder") ?? "" },
      }),
    ),
  );
  return (
    <FormDialog title={`Change the folder of ${name}`} submit="Use this folder" {...change}>
      <p>The checkout in this folder gets the project’s runs, secrets and host access. No file is moved.</p>
      <TextInput
        name="folder"
        label="Folder"
        description="The absolute path of a checkout on the server’s machine."
        defaultValue={folder}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        required
        data-autofocus
      />
    </FormDialog>
  );
}

export function ChangeBranchDialog({ project: { name, branch }, onClose }: Props) {
  const change = useFormChange(projectsQuery, onClose, (form) =>
    unwrap(
      api.PATCH("/api/v1/projects/{project}", {
        params: { path: { project: name } },
        body: { branch: field(form, "branch") ?? "" },
      }),
    ),
  );
  return (
    <FormDialog title={`Change the branch of ${name}`} submit="Save" {...change}>
      <TextInput
        name="branch"
        label="Tracked branch"
        description="New runs take their workflows and policies from its tip."
        defaultValue={branch}
        required
        data-autofocus
      />
    </FormDialog>
  );
}

export function CredentialDialog({ project: { name }, onClose }: Props) {
  const change = useFormChange(projectsQuery, onClose, (form) =>
    unwrap(
      api.PUT("/api/v1/projects/{project}/credential", {
        params: { path: { project: name } },
        body: { value: String(form.get("value")) },
      }),
    ),
  );
  return (
    <FormDialog title={`The credential of ${name}`} submit="Try it and store it" {...change}>
      <SecretInput name="value" label="Token or key" description={CREDENTIALS} rows={4} required data-autofocus />
      <p className="muted">It is stored only if the remote takes it, and cannot be read again.</p>
    </FormDialog>
  );
}

export function PushHookDialog({ project: { name, remote }, onClose }: Props) {
  const make = useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/v1/projects/{project}/push-secret", { params: { path: { project: name } } })),
    onSuccess: refreshLists,
    gcTime: 0,
  });
  if (make.data) {
    return (
      <ShownOnce title="Copy the secret now" onClose={onClose}>
        <p>
          Add a webhook for pushes to the repository, on GitHub, GitLab or Gitea, with these two. The secret cannot be
          shown again.
        </p>
        <Section title="URL">
          <Copyable noun="the URL">{pushHookUrl(name)}</Copyable>
        </Section>
        <Section title="Secret">
          <Copyable noun="the secret">{make.data.value}</Copyable>
        </Section>
      </ShownOnce>
    );
  }
  return (
    <FormDialog
      title={`The push webhook of ${name}`}
      submit="Make the secret"
      state={make}
      onSubmit={() => make.mutate()}
      onClose={onClose}
    >
      <p>With a webhook, the remote is fetched as soon as it is pushed to, and not only at the next poll.</p>
      {remote?.has_hook && <Notice tone="warn">The present secret stops working at once.</Notice>}
    </FormDialog>
  );
}

export function RemoveProjectDialog({ project: { name }, onClose }: Props) {
  const change = useFormChange(projectsQuery, onClose, () =>
    unwrap(api.DELETE("/api/v1/projects/{project}", { params: { path: { project: name } } })),
  );
  return (
    <FormDialog title={`Remove ${name}?`} submit="Remove the project" danger {...change}>
      <p>The server stops serving it, and its tokens are revoked. Its repository and its history stay.</p>
      <OpenWork project={name} />
    </FormDialog>
  );
}
