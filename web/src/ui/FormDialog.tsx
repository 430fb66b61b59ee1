import { Button, Group, Modal, Stack } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { Failure } from "./Failure";
import { Notice } from "./Notice";
import { useReturnFocus } from "./useReturnFocus";

interface Props {
  title: string;
  /** The words on the button that submits. */
  submit: string;
  dismiss?: string;
  danger?: boolean;
  wide?: boolean;
  state: { isPending: boolean; error: Error | null };
  onSubmit: (form: FormData) => void;
  onClose: () => void;
  children: ReactNode;
}

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio])";

/** A form in a dialog, which is open for as long as it is drawn. A click outside never closes it, nor does Esc once something is typed. */
export function FormDialog({
  title,
  submit,
  dismiss = "Cancel",
  danger,
  wide,
  state,
  onSubmit,
  onClose,
  children,
}: Props) {
  useReturnFocus();
  const [hasTyped, setHasTyped] = useState(false);
  const [triedToLeave, setTriedToLeave] = useState(false);
  useWindowEvent("keydown", ({ key }) => key === "Escape" && setTriedToLeave(hasTyped));
  return (
    <Modal
      opened
      title={title}
      size={wide ? "lg" : undefined}
      onClose={onClose}
      // The second click of a double click on the button that opened it lands outside.
      closeOnClickOutside={false}
      closeOnEscape={!hasTyped}
    >
      <form
        onInput={({ target }) => (target as Element).matches(TEXT_FIELDS) && setHasTyped(true)}
        onSubmit={(event) => {
          event.preventDefault();
          if (!state.isPending) onSubmit(new FormData(event.currentTarget));
        }}
      >
        <Stack gap={14}>
          {children}
          <Failure error={state.error} />
          {triedToLeave && <Notice>What you typed has not been sent. “{dismiss}” discards it.</Notice>}
          <Group justify="flex-end" gap={8} mt={6}>
            <Button onClick={onClose}>{dismiss}</Button>
            <Button type="submit" variant="filled" color={danger ? "red" : undefined} loading={state.isPending}>
              {submit}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

/** Reads a text field, with nothing for one left empty. */
export const field = (form: FormData, name: string) => String(form.get(name) ?? "").trim() || undefined;
