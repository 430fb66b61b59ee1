import { IconCertificate } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { receiptsQuery } from "../api/runQueries";
import type { SignedReceipt } from "../api/types";
import { ReceiptFacts } from "../environments/ReceiptFacts";
import { describeUsed } from "../node/used";
import { Fact, Facts } from "../ui/Facts";
import { Folded } from "../ui/Folded";
import { formatDate, formatPairs, shortHash } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Meta } from "../ui/Meta";
import { Section } from "../ui/Page";
import { Card } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Digests } from "./Digests";
import classes from "./Receipts.module.css";

const kinds: Record<SignedReceipt["kind"], string> = {
  merge: "Merge",
  batch: "Batch",
  pull_request: "Pull request",
  deploy: "Deploy",
  deployment: "Deployment",
};

/** What a run has signed for. A run that shipped nothing has no such section. */
export function Receipts({ run }: { run: string }) {
  const { data: receipts } = useQuery(receiptsQuery(run));
  if (!receipts?.length) return null;
  return (
    <Section title="Receipts">
      <Folded items={receipts} noun="receipt" first={5}>
        {(shown) => shown.map((receipt) => <ReceiptCard key={`${receipt.run} ${receipt.step}`} receipt={receipt} />)}
      </Folded>
    </Section>
  );
}

function ReceiptCard({ receipt }: { receipt: SignedReceipt }) {
  const { node, commit, subject, evidence } = receipt;
  const files = subject.flatMap(({ name, digest }) => (digest.sha256 ? [{ path: name, sha256: digest.sha256 }] : []));
  const tree = subject[0]?.digest.gitTree ?? evidence?.tree;
  const lines = <Item,>(items: Item[] | undefined, word: (item: Item) => string) =>
    items && [...new Set(items.map(word))].map((line) => <div key={line}>{line}</div>);
  const on = (seen?: string) => (seen ? `, on tree ${shortHash(seen)}` : "");
  return (
    <Card>
      <article className={classes.receipt} aria-label={`Receipt of ${node}`}>
        <Meta>
          <Tag icon={IconCertificate}>{kinds[receipt.kind]}</Tag>
          <b>{node}</b>
          {evidence && <span>Signed {formatDate(evidence.time)}</span>}
        </Meta>
        <Facts>
          <ReceiptFacts evidence={evidence} />
          <Fact name="Commit">
            {commit && (
              <>
                <Hash of={commit} /> for {evidence?.branch}
              </>
            )}
          </Fact>
          <Fact name="Artifacts">{files.length > 0 && <Digests files={files} />}</Fact>
          <Fact name="Tree">{tree && <Hash of={tree} />}</Fact>
          <Fact name="Workspace">{evidence?.run.inplace && "The user's checkout, with its ignored files"}</Fact>
          <Fact name="Checks">
            {lines(evidence?.checks, ({ name, result, tree }) => `${name} ${result.replace("_", " ")}${on(tree)}`) ??
              "None"}
          </Fact>
          <Fact name="Reused">{lines(evidence?.reused, ({ node, run }) => `${node}, from run ${run}`)}</Fact>
          <Fact name="Tag">{evidence?.run.tag}</Fact>
          <Fact name="Ran with">{lines(evidence?.equipment, (used) => `${used.node}: ${describeUsed(used)}`)}</Fact>
          <Fact name="Agents">
            {lines(
              evidence?.agents,
              ({ node, role, runtime, model }) => `${node}: ${role} on ${runtime} ${model ?? ""}`,
            )}
          </Fact>
          <Fact name="Reviews">
            {lines(
              evidence?.reviews,
              ({ node, accepted, tree }) => `${node} ${accepted ? "accepted" : "objected"}${on(tree)}`,
            )}
          </Fact>
          <Fact name="Approvals">
            {lines(
              evidence?.approvals,
              ({ node, by, outputs, tree }) =>
                `${node} by ${by.join(", ")}${outputs ? ` with ${formatPairs(outputs)}` : ""}${on(tree)}`,
            ) ?? "None"}
          </Fact>
          <Fact name="Key">
            <code>{receipt.key}</code>
          </Fact>
          <Fact name="To check it">
            <code>{commandFor(receipt)}</code>
          </Fact>
        </Facts>
      </article>
    </Card>
  );
}

function commandFor({ run, commit, subject, evidence }: SignedReceipt) {
  if (evidence?.environment) return `sluice verify --environment ${evidence.environment.name}`;
  if (commit) return `sluice verify ${shortHash(commit, 12)}`;
  if (subject[0]?.digest.sha256) return "sluice verify --artifact FILE";
  return `sluice verify --receipts <(sluice receipts ${run} --bundle)`;
}
