import { Link } from "react-router";
import { webhookUrl } from "../api/addresses";
import { forPages } from "../api/advice";
import type { Trigger } from "../api/types";
import { address } from "../app/paths";
import { Copyable } from "../ui/Copyable";
import { Fact, Facts } from "../ui/Facts";
import { capitalize } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { PastList } from "./Past";
import { TriggerPanel } from "./TriggerPanel";
import classes from "./Triggers.module.css";
import { pushOverlaps } from "./words";

export function EventPanel({ row }: { row: Trigger }) {
  return (
    <TriggerPanel row={row}>
      {row.problem && <Notice tone="warn">{capitalize(forPages(row.problem))}</Notice>}
      {row.kind === "webhook" ? <Webhook trigger={row} /> : <Push trigger={row} />}
    </TriggerPanel>
  );
}

function Push({ trigger: { kind, project, branches, tags, paths, overlap, past } }: { trigger: Trigger }) {
  const unlisted = tags ? "None" : "Any branch";
  const [one, title] = kind === "push" ? ["push", "Past pushes"] : ["pull request", "Past pull requests"];
  return (
    <>
      <Facts>
        <Fact name="Project">{project}</Fact>
        <Fact name="Branches">{branches?.length ? <Globs globs={branches} /> : unlisted}</Fact>
        <Fact name="Tags">{tags && <Globs globs={tags} />}</Fact>
        <Fact name="Paths">{paths?.length ? <Globs globs={paths} /> : "Any change"}</Fact>
        <Fact name="Overlap">{overlap && pushOverlaps[overlap]}</Fact>
      </Facts>
      <Section title={title}>
        <PastList label={title} past={past} none={`No ${one} has matched yet.`} />
      </Section>
    </>
  );
}

function Globs({ globs }: { globs: string[] }) {
  return (
    <div className={classes.globs}>
      {[...globs.entries()].map(([index, glob]) => (
        <code key={index}>{glob}</code>
      ))}
    </div>
  );
}

function Webhook({ trigger: { project, workflow, secret, if: condition, past } }: { trigger: Trigger }) {
  return (
    <>
      <Section title="URL">
        <Copyable noun="the URL">{webhookUrl(project, workflow)}</Copyable>
        <p className="muted">
          Give it, with the secret’s value, to GitHub, GitLab, Gitea or a sender of Standard Webhooks.
        </p>
      </Section>
      <Facts>
        <Fact name="Project">{project}</Fact>
        <Fact name="Secret">
          <Link className="link" to={address(["settings", "secrets"], { project })}>
            <code>{secret}</code>
          </Link>
        </Fact>
        <Fact name="Runs on">{condition ? <code className="prose">{condition}</code> : "Every signed delivery"}</Fact>
      </Facts>
      <Section title="Past deliveries">
        <PastList label="Past deliveries" past={past} none="No signed delivery has arrived yet." />
      </Section>
    </>
  );
}
