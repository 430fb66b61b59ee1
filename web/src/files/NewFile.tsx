import { Button, Group, NativeSelect } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { filesQuery } from "../api/fileQueries";
import { queryClient } from "../api/queryClient";
import type { FileKind, Operation } from "../api/types";
import { editorPath } from "../app/paths";
import { Gallery } from "../editor/gallery/Gallery";
import { FormDialog, field } from "../ui/FormDialog";
import { FileNameField } from "./FileNameField";
import { fileOf, nameOf } from "./names";
import { useEditableProjects } from "./useEditableProjects";

export function NewFileButtons({ project }: { project?: string }) {
  const projects = useEditableProjects(project);
  const [kind, setKind] = useState<FileKind>();
  const [browsing, setBrowsing] = useState(false);
  if (projects.length === 0) return null;
  return (
    <Group gap={6}>
      <Button onClick={() => setKind("policy")}>New policy file</Button>
      <Button onClick={() => setBrowsing(true)}>From the catalog</Button>
      <Button variant="filled" leftSection={<IconPlus size={14} />} onClick={() => setKind("workflow")}>
        New workflow
      </Button>
      {kind && <NewFileDialog kind={kind} projects={projects} onClose={() => setKind(undefined)} />}
      {browsing && <Gallery projects={projects} onClose={() => setBrowsing(false)} />}
    </Group>
  );
}

interface Props {
  kind: FileKind;
  projects: string[];
  /** The file that it starts as a copy of. */
  original?: string;
  onClose: () => void;
}

/** Asks for a name, and opens the draft of that file. Nothing exists in git until it is committed. */
export function NewFileDialog({ kind, projects, original, onClose }: Props) {
  const navigate = useNavigate();
  const open = useMutation({
    async mutationFn(form: FormData) {
      const [project = "", name = ""] = [field(form, "project") ?? projects[0], field(form, "name")];
      const files = await queryClient.fetchQuery(filesQuery(project));
      if (files.some((file) => file.kind === kind && nameOf(file.file) === name))
        throw new Error(`There is already a ${kind} called ${name}.`);
      const errand: Operation | undefined = original ? { op: "load", file: original } : undefined;
      navigate(editorPath(project, fileOf(kind, name)), { state: { errand } });
    },
  });
  return (
    <FormDialog
      title={original ? `Copy ${nameOf(original)}` : kind === "policy" ? "New policy file" : "New workflow"}
      submit="Open the draft"
      state={open}
      onSubmit={open.mutate}
      onClose={onClose}
    >
      {projects.length > 1 && <NativeSelect name="project" label="Project" data={projects} />}
      <FileNameField />
      {original && <p className="muted">The copy starts from what is committed.</p>}
    </FormDialog>
  );
}
