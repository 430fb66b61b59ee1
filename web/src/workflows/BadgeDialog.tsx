import { Modal, Stack } from "@mantine/core";
import { badgeUrl } from "../api/addresses";
import type { Workflow } from "../api/types";
import { workflowPath } from "../app/paths";
import { Copyable } from "../ui/Copyable";
import { Notice } from "../ui/Notice";
import { useReturnFocus } from "../ui/useReturnFocus";

/** A parenthesis would end a Markdown link, and URLs keep theirs unescaped. */
const asLink = (url: string) => url.replaceAll("(", "%28").replaceAll(")", "%29");

export function BadgeDialog({ workflow, onClose }: { workflow: Workflow; onClose: () => void }) {
  useReturnFocus();
  const { project, name } = workflow;
  const image = badgeUrl(project, name);
  const page = location.origin + workflowPath(project, name, "runs");
  const markdown = `[![${name.replace(/[[\]\\]/g, "\\$&")}](${asLink(image)})](${asLink(page)})`;
  return (
    <Modal opened size="lg" title={`Status badge of ${name}`} onClose={onClose} closeOnClickOutside={false}>
      <Stack gap={14} align="stretch">
        <div>
          <img src={image} alt={`The badge of ${name}`} height={20} />
        </div>
        <p>It shows how the newest run on the tracked branch ended.</p>
        <Copyable noun="the Markdown">{markdown}</Copyable>
        {workflow.public_badge ? (
          <Notice>This project’s badges are public: anyone who has the address sees the status.</Notice>
        ) : (
          <Notice tone="warn">
            This badge needs a sign-in, so other sites cannot show it. To make the project’s badges public, add{" "}
            <code>public_badges: true</code> to <code>.sluice/project.yaml</code>.
          </Notice>
        )}
      </Stack>
    </Modal>
  );
}
