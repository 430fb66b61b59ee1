import { TextInput } from "@mantine/core";

/** Asks for a node's new name. */
export function NameField({ name }: { name?: string }) {
  return (
    <>
      <TextInput
        name="name"
        label="Name"
        required
        data-autofocus
        autoComplete="off"
        defaultValue={name}
        onFocus={({ target }) => target.select()}
      />
      <p className="muted">
        Every reference follows, in expressions too. The commit updates the tests and policies that name it.
      </p>
    </>
  );
}
