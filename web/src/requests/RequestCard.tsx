import { IconCalendar, IconFingerprint, IconFolder, IconHourglass } from "@tabler/icons-react";
import { Link } from "react-router";
import { Answer } from "../agent/Answer";
import type { Decided, InboxItem } from "../api/types";
import { runPath } from "../app/paths";
import { CheckList, hasChecks } from "../checks/CheckList";
import { Digests } from "../receipts/Digests";
import { actorLook } from "../runs/origin";
import { CodeBlock } from "../ui/CodeBlock";
import { Fact, Facts, ValueList } from "../ui/Facts";
import { capitalize, shortHash } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Meta, MetaItem } from "../ui/Meta";
import { Section, Sections } from "../ui/Page";
import { Tag } from "../ui/Tag";
import { Ago } from "../ui/time";
import { DecisionForm } from "./DecisionForm";
import { InlineWorkflow } from "./InlineWorkflow";
import { inlineOf } from "./inline";
import classes from "./RequestCard.module.css";
import { Code, RequestChanges } from "./RequestChanges";
import { kindOf, originOf } from "./words";

/** All that a person needs in order to decide a request, and the means to. Give it the request's id as its key. */
export function RequestCard({ item, onDecided }: { item: InboxItem; onDecided: (decided: Decided) => void }) {
  const { request } = item;
  const approvals = request.approvals ?? [];
  const starter = actorLook(item.started_by);
  const inline = inlineOf(request);
  return (
    <article className={classes.card} aria-label={`Request from ${request.node}`}>
      <Sections>
        <div className={classes.heading}>
          <Meta>
            <Tag tone="warn">{kindOf(request)}</Tag>
            <Link className="link truncate" to={runPath(request.run, { node: request.node })}>
              {originOf(request)}
            </Link>
          </Meta>
          <h2 className="prose">{capitalize(request.reason)}</h2>
          <Meta>
            <MetaItem icon={IconFolder} label="Project">
              {item.project}
            </MetaItem>
            <MetaItem icon={starter.icon} label="Started by">
              {starter.label}
            </MetaItem>
            <MetaItem icon={IconCalendar} label="Asked">
              <Ago time={request.opened_at} />
            </MetaItem>
            <MetaItem icon={IconFingerprint} label="Digest">
              <code title={request.digest}>{shortHash(request.digest, 12)}</code>
            </MetaItem>
            {request.expires_at && (
              <MetaItem icon={IconHourglass} label="Deadline">
                Expires <Ago time={request.expires_at} />
              </MetaItem>
            )}
          </Meta>
        </div>
        <Facts>
          <Fact name="Deploys">{request.deploys}</Fact>
          <Fact name="Code">{request.commit && <Code request={request} />}</Fact>
          <Fact name="Inputs">{Object.keys(request.inputs).length > 0 && <ValueList values={request.inputs} />}</Fact>
          <Fact name="Note">{request.note}</Fact>
          <Fact name="Waits for">{capitalize(item.waits_for)}</Fact>
          <Fact name="Approved by">
            {approvals.length > 0 &&
              `${approvals.join(", ")} (${approvals.length} of ${Math.max(request.quorum, approvals.length + 1)})`}
          </Fact>
          <Fact name="Approved values">{request.outputs && <ValueList values={request.outputs} />}</Fact>
          <Fact name="Comment">{request.comment}</Fact>
          <Fact name="Checks">
            {hasChecks(request.checks) ? <CheckList run={request.run} checks={request.checks} /> : "None has run"}
          </Fact>
          <Fact name="Tree">{request.tree && hasChecks(request.checks) && <Hash of={request.tree} />}</Fact>
          <Fact name="Artifacts">{request.artifacts && <Digests files={request.artifacts} />}</Fact>
          <Fact name="Rule">{request.kind === "policy" && <code>{request.rule}</code>}</Fact>
        </Facts>
        {request.answer && (
          <Section title={`What ${request.answer.node} answered`}>
            <Answer outputs={request.answer.outputs} fallback={request.answer.fallback} />
          </Section>
        )}
        {request.action && request.action !== request.reason && (
          <Section title="Action">
            <CodeBlock>{request.action}</CodeBlock>
          </Section>
        )}
        {inline && <InlineWorkflow {...inline} />}
        {!inline &&
          request.next?.map(({ node, action, digest }) => (
            <Section
              key={node}
              title={`Next: ${node}`}
              aside={!digest && <span className="muted">Its values are not known yet</span>}
            >
              {action && <CodeBlock>{action}</CodeBlock>}
            </Section>
          ))}
        <RequestChanges request={request} />
      </Sections>
      <DecisionForm item={item} onDecided={onDecided} />
    </article>
  );
}
