import { Radio, Stack } from "@mantine/core";
import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "../api/client";
import { runPath } from "../app/paths";
import { FormDialog } from "../ui/FormDialog";
import { Notice } from "../ui/Notice";
import { Paged } from "../ui/Paged";
import { Ago } from "../ui/time";
import classes from "./Environments.module.css";
import { ENVIRONMENT, historyQuery, pathOf } from "./queries";
import { ReleaseCommit } from "./ReleaseCommit";
import type { Deployment, Environment } from "./types";
import { arrivals, describeApproval } from "./words";

/** Says whether a deployment's release could be put back. The one in place can, if it may have been damaged. */
export const canReturnTo = ({ status, digest }: Deployment, { current, uncertain, removed }: Environment) =>
  status === "succeeded" && !removed && (digest !== current?.digest || uncertain !== undefined);

interface Props {
  environment: Environment;
  /** The deployment to go back to, if the person has chosen it already. */
  to?: Deployment;
  onClose: () => void;
}

export function RollbackDialog({ environment, to, onClose }: Props) {
  const navigate = useNavigate();
  const [chosen, setChosen] = useState(to);
  const state = useMutation({
    mutationFn: async () => {
      if (!chosen) throw new Error("Choose the release to go back to.");
      const params = { path: pathOf(environment) };
      return unwrap(api.POST(`${ENVIRONMENT}/rollbacks`, { params, body: { to: chosen.id } }));
    },
    onSuccess({ id }) {
      onClose();
      navigate(runPath(id));
    },
  });
  return (
    <FormDialog
      danger
      title={`Roll back ${environment.name}`}
      submit={chosen ? `Roll back to ${chosen.release}` : "Roll back"}
      state={state}
      onSubmit={() => state.mutate()}
      onClose={onClose}
    >
      <p className="prose">
        A new run deploys the kept bytes of {to ? <b>{to.release}</b> : "an earlier release"} in place of{" "}
        <b>{environment.current?.release}</b>, with no rebuild. Today’s policies apply, and approvals are asked again.
      </p>
      {!to && <Choices environment={environment} chosen={chosen} onChoose={setChosen} />}
      <Notice tone="warn">
        <b>{environment.name} is then held.</b> New releases wait there until a person lifts the hold.
      </Notice>
    </FormDialog>
  );
}

interface ChoicesProps {
  environment: Environment;
  chosen: Deployment | undefined;
  onChoose: (deployment: Deployment) => void;
}

function Choices({ environment, chosen, onChoose }: ChoicesProps) {
  const history = useInfiniteQuery(historyQuery(environment));
  return (
    <div className={classes.choices}>
      <Paged query={history} empty={null}>
        {(deployments) => {
          const possible = deployments.filter((deployment) => canReturnTo(deployment, environment));
          const releases = possible.filter((one) => one === possible.find(({ digest }) => digest === one.digest));
          const takenAway = deployments.filter(({ kind }) => kind === "rollback").map(({ replaces }) => replaces);
          if (releases.length === 0) {
            const where = history.hasNextPage ? "among the latest deployments" : "here";
            return <p className="muted">No other release has succeeded {where}.</p>;
          }
          return (
            <Stack gap={10} role="radiogroup" aria-label="Release to go back to">
              {releases.map((deployment) => (
                <Radio
                  key={deployment.id}
                  name="to"
                  checked={deployment.digest === chosen?.digest}
                  onChange={() => onChoose(deployment)}
                  label={
                    <>
                      <b>{deployment.release}</b> <ReleaseCommit of={deployment} />
                    </>
                  }
                  description={
                    <>
                      {arrivals[deployment.kind]} <Ago time={deployment.ended_at ?? deployment.requested_at} /> ·{" "}
                      {describeApproval(deployment.approved_by)}
                      {takenAway.includes(deployment.release) && <b> · A rollback took it away</b>}
                    </>
                  }
                />
              ))}
            </Stack>
          );
        }}
      </Paged>
    </div>
  );
}
