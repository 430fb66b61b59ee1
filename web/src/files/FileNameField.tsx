import { TextInput } from "@mantine/core";

/** Asks for the name of a workflow or a policy file, whether that is new or renamed. */
export function FileNameField({ name }: { name?: string }) {
  return (
    <TextInput
      name="name"
      label="Name"
      description="Letters, digits, - and _. It names the file too."
      pattern="\w[\w\-]*"
      required
      autoComplete="off"
      data-autofocus
      defaultValue={name}
      onFocus={({ target }) => target.select()}
    />
  );
}
