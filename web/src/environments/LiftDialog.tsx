import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "../api/client";
import { refreshLists } from "../live/refresh";
import { FormDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { notify } from "../ui/notify";
import { ENVIRONMENT, pathOf } from "./queries";
import type { Environment } from "./types";

export function LiftDialog({ environment, onClose }: { environment: Environment; onClose: () => void }) {
  const { name, waiting } = environment;
  // The person decides on the hold that they saw, even if another rollback arrives while the dialog is open.
  const [hold] = useState(environment.hold);
  const params = { path: pathOf(environment), query: { expect: hold?.id } };
  const state = useMutation({
    mutationFn: () => unwrap(api.DELETE(`${ENVIRONMENT}/hold`, { params })),
    onSuccess() {
      notify(`The hold on ${name} is lifted.`);
      refreshLists();
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Lift the hold on ${name}`}
      submit="Lift the hold"
      state={state}
      onSubmit={() => state.mutate()}
      onClose={onClose}
    >
      <p className="prose">
        {hold && `${hold.started_by} began a rollback to ${hold.release}. `}
        Without the hold, new releases reach <b>{name}</b> as they did before.
      </p>
      {waiting.length > 0 && (
        <Notice tone="warn">
          What waits only for the hold is deployed at once. Waiting now:{" "}
          <b>{waiting.map(({ release }) => release).join(", ")}</b>.
        </Notice>
      )}
    </FormDialog>
  );
}
