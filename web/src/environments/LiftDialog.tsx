import { useMutation } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { refreshLists } from "../live/refresh";
import { FormDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { notify } from "../ui/notify";
import { ENVIRONMENT, pathOf } from "./queries";
import type { Environment } from "./types";

export function LiftDialog({ environment, onClose }: { environment: Environment; onClose: () => void }) {
  const { name, hold, waiting } = environment;
  const state = useMutation({
    mutationFn: () => unwrap(api.DELETE(`${ENVIRONMENT}/hold`, { params: { path: pathOf(environment) } })),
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
