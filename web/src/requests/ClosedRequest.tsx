import { IconCircleCheck } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { requestQuery } from "../api/listQueries";
import type { Decided } from "../api/types";
import { Empty } from "../ui/Empty";
import { capitalize } from "../ui/format";
import { useKeptText } from "../ui/useKeptText";
import { decisionResults } from "./words";

interface Props {
  id: string;
  /** The person's own decision, if that closed it. */
  decided?: Decided;
  action: ReactNode;
}

/** Stands where a request was, and says who decided it. So no other request can slide under a button that is about to be clicked. */
export function ClosedRequest({ id, decided, action }: Props) {
  // The server's refusal to show the request says what became of it.
  const { error } = useQuery({ ...requestQuery(id), enabled: !decided });
  const [comment] = useKeptText(id);
  return (
    <Empty
      icon={IconCircleCheck}
      title={decided ? decisionResults[decided.state] : "This request is not open"}
      action={action}
    >
      {!decided && error && `${capitalize(error.message)}.`}
      {!decided && comment && ` You had typed: “${comment}”`}
    </Empty>
  );
}
