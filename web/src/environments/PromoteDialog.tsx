import { NativeSelect } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "../api/client";
import { runPath } from "../app/paths";
import { FormDialog } from "../ui/FormDialog";
import { plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { CommitList } from "./Commits";
import { ENVIRONMENT, pathOf } from "./queries";
import type { Environment } from "./types";
import { useDiff } from "./useDiff";

interface Props {
  target: Environment;
  sources: Environment[];
  /** The environments of the project, as they are now. */
  all: Environment[];
  onClose: () => void;
}

export function PromoteDialog({ target, sources, all, onClose }: Props) {
  const navigate = useNavigate();
  // The person confirms the release that they first saw, whatever is deployed while the dialog is open.
  const [offered] = useState(sources);
  const [source, setSource] = useState(offered[0]);
  const state = useMutation({
    mutationFn: ({ name, current }: Environment) => {
      const body = { from: name, expect: current?.deployment };
      return unwrap(api.POST(`${ENVIRONMENT}/promotions`, { params: { path: pathOf(target) }, body }));
    },
    onSuccess({ id }) {
      onClose();
      navigate(runPath(id));
    },
  });
  if (!source?.current) return null;
  const { release, deployment, digest } = source.current;
  const hasFailedThere = target.latest?.digest === digest && ["failed", "rolled_back"].includes(target.latest.status);
  const now = all.find(({ name }) => name === source.name)?.current;
  return (
    <FormDialog
      wide
      title={`Promote ${release} to ${target.name}`}
      submit="Promote"
      state={state}
      onSubmit={() => state.mutate(source)}
      onClose={onClose}
    >
      {offered.length > 1 && (
        <NativeSelect
          label="From"
          data={offered.map(({ name, current }) => ({ value: name, label: `${name} (${current?.release})` }))}
          value={source.name}
          onChange={(event) => setSource(offered.find(({ name }) => name === event.target.value))}
        />
      )}
      <p className="prose">
        A new run deploys the bytes that <b>{source.name}</b> has, with no rebuild
        {target.current && `, in place of ${target.current.release}`}. Today’s policies apply, and approvals are asked
        again.
      </p>
      {hasFailedThere && (
        <Notice tone="warn">
          The last deployment of {release} to {target.name} failed.
        </Notice>
      )}
      {now?.deployment === deployment ? (
        target.current && <Arriving target={target} source={source} />
      ) : (
        <Notice tone="warn">
          <b>{source.name}</b> has had another deployment since you opened this, so the promotion would be refused.
          Cancel, and look again.
        </Notice>
      )}
    </FormDialog>
  );
}

function Arriving({ target, source }: { target: Environment; source: Environment }) {
  return (
    <Loaded query={useDiff(target, source)}>
      {({ environment: leaving, other: arriving }) => (
        <>
          {leaving.count > 0 && (
            <>
              <Notice tone="warn">
                <b>
                  {target.name} would lose {plural(leaving.count, "commit")}
                </b>
                , which {arriving.release} lacks.
              </Notice>
              <CommitList label="Commits that would be lost" side={leaving} />
            </>
          )}
          <Section title={`${arriving.count > 0 ? plural(arriving.count, "commit") : "No commits"} would arrive`}>
            <CommitList label="Commits that would arrive" side={arriving} />
          </Section>
        </>
      )}
    </Loaded>
  );
}
