import { useQuery } from "@tanstack/react-query";
import { fleetQuery } from "../api/goalQueries";
import { allows } from "../session/roles";
import { useSession } from "../session/useSession";
import { Notice } from "../ui/Notice";
import { TextButton } from "../ui/TextButton";
import { Ago } from "../ui/time";
import { nameOf, usePausing } from "./usePausing";

interface Props {
  project?: string;
  /** A pause of everything stops every run, so the frame shows that one on every page, and Goals shows the others. */
  ofEverything?: boolean;
}

/** A banner for each pause that is in force. */
export function Pauses({ project, ofEverything = false }: Props) {
  const { grants } = useSession();
  const pausing = usePausing();
  const pauses = useQuery(fleetQuery(project)).data?.pauses ?? [];
  const shown = pauses.filter(({ scope }) => (scope === "everything") === ofEverything);
  return shown.map((pause) => (
    <Notice key={nameOf(pause)} tone="warn">
      {pause.by} paused <b>{nameOf(pause)}</b> <Ago time={pause.at} />.{" "}
      {allows(grants, "operator", pause.project) && (
        <TextButton aria-label={`Resume ${nameOf(pause)}`} onClick={() => pausing.mutate({ ...pause, verb: "resume" })}>
          Resume
        </TextButton>
      )}
    </Notice>
  ));
}
