import { forPages } from "../api/advice";
import { Notice } from "../ui/Notice";

export function Unreadable({ problems }: { problems: { project: string; problem: string }[] }) {
  return problems.map(({ project, problem }) => (
    <Notice key={project} tone="warn">
      <b>{project}</b> cannot be read: {forPages(problem)}
    </Notice>
  ));
}
