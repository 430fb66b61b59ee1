import { Box, NativeSelect } from "@mantine/core";
import { IconFileDiff, IconPlayerPlay } from "@tabler/icons-react";
import { AttemptLine } from "../agent/AttemptLine";
import { FallbackNotice } from "../agent/Fallback";
import { TranscriptView } from "../agent/TranscriptView";
import { troubles } from "../agent/words";
import { forPages } from "../api/advice";
import type { Attempt, Run, Visit } from "../api/types";
import { describeTests } from "../checks/evidence";
import { RunDiff } from "../diff/RunDiff";
import { LogViewer } from "../log/LogViewer";
import { AttemptRewind } from "../rewind/AttemptRewind";
import { useRunUrl } from "../run/useRunUrl";
import { FailedTests } from "../tests/FailedTests";
import { CodeBlock } from "../ui/CodeBlock";
import { Empty } from "../ui/Empty";
import { Fact, Facts, ValueList } from "../ui/Facts";
import { capitalize, formatDate } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Section, Sections } from "../ui/Page";
import { statusLooks } from "../ui/status";
import { Scroller } from "../ui/Workspace";
import { describeUsage } from "../usage/words";
import { ArtifactList } from "./ArtifactList";
import { attemptName } from "./AttemptList";
import classes from "./NodePanel.module.css";
import { Reuse } from "./Reuse";
import { serviceImagesOf, toolsOf } from "./used";

/** The tabs that are about one attempt: the one chosen, or else the latest. */
export function AttemptTab({ run, node, visits, tab }: { run: Run; node: string; visits: Visit[]; tab: string }) {
  const { step, at, change } = useRunUrl();
  const replaying = at !== undefined;
  const tried = visits.filter((visit) => visit.attempts.length > 0);
  const attempts = tried.flatMap((visit) => visit.attempts);
  // Of a for_each, the item that failed matters more than the one that happened to start last.
  const latest = tried.at(-1);
  const telling =
    latest?.status === "failed" ? latest.attempts.findLast(({ status }) => status === "failed") : undefined;
  const attempt = attempts.find((attempt) => attempt.step === step) ?? telling ?? attempts.at(-1);
  if (!attempt) {
    return (
      <Empty icon={IconPlayerPlay} title="This node has not run here">
        {capitalize(forPages(run.nodes[node]?.reason ?? "the overview says why."))}
      </Empty>
    );
  }
  const options = tried.flatMap(({ number, attempts }) =>
    attempts.map((attempt) => ({
      value: String(attempt.step),
      label: [tried.length > 1 && `Visit ${number}`, attemptName(attempt), statusLooks[attempt.status].label]
        .filter(Boolean)
        .join(" · "),
    })),
  );
  const stream = { run: run.id, step: attempt.step, live: attempt.status === "running" && !replaying };
  const streamKey = `${attempt.step}:${replaying}`;
  return (
    <>
      <div className={classes.chooser}>
        {options.length > 1 && (
          <NativeSelect
            size="xs"
            flex="1 1 160px"
            aria-label="Attempt"
            data={options}
            value={attempt.step}
            onChange={({ target }) => change({ step: target.value })}
          />
        )}
        <AttemptRewind run={run} attempt={attempt} />
      </div>
      {tab === "log" && attempt.status === "failed" && attempt.reason && (
        <Box px="var(--gutter)" pt={8} mah={120} style={{ overflowY: "auto" }}>
          <Notice tone="bad">{capitalize(forPages(attempt.reason))}</Notice>
        </Box>
      )}
      {(tab === "log" || tab === "transcript") && attempt.blocked_hosts && (
        <Box px="var(--gutter)" pt={8} mah={120} style={{ overflowY: "auto" }}>
          <Notice tone="warn">
            The sandbox blocked {attempt.blocked_hosts.join(", ")}. To allow that, give the node{" "}
            <code>{attempt.allow_with}</code>
          </Notice>
        </Box>
      )}
      {tab === "log" && (attempt.reused_from || attempt.why_ran) && (
        <Box px="var(--gutter)" pt={8} mah={120} style={{ overflowY: "auto" }}>
          <Reuse {...attempt} />
        </Box>
      )}
      {tab === "transcript" && (
        <>
          <AttemptLine attempt={attempt} agent={run.nodes[node]?.agent} />
          <TranscriptView key={streamKey} {...stream} />
        </>
      )}
      {tab === "log" && <LogViewer key={streamKey} {...stream} />}
      {tab === "values" && <AttemptValues run={run.id} attempt={attempt} />}
      {tab === "changes" && <AttemptChanges key={attempt.step} run={run.id} attempt={attempt} />}
    </>
  );
}

function AttemptValues({ run, attempt }: { run: string; attempt: Attempt }) {
  const { tests, used } = attempt;
  return (
    <Scroller>
      <Sections>
        <FailedTests run={run} tests={attempt.failed_tests} />
        {attempt.command && (
          <Section title="Command">
            <CodeBlock>{attempt.command}</CodeBlock>
          </Section>
        )}
        <Section title="Inputs">
          <ValueList values={attempt.inputs} none="It was given none." />
        </Section>
        <Section title="Outputs">
          {attempt.fallback && <FallbackNotice />}
          <ValueList values={attempt.outputs} none="It has written none." />
        </Section>
        <Section title="Artifacts">
          <ArtifactList artifacts={attempt.artifacts ?? []} />
        </Section>
        <Section title="Result">
          <Facts>
            <Fact name="Status">{statusLooks[attempt.status].label}</Fact>
            <Fact name="Reason">{attempt.reason && capitalize(forPages(attempt.reason))}</Fact>
            <Fact name="Exit code">{attempt.exit_code?.toString()}</Fact>
            <Fact name="Trouble">{attempt.trouble && troubles[attempt.trouble]}</Fact>
            <Fact name="Tests">{tests && describeTests(tests)}</Fact>
            <Fact name="Tree it saw">{attempt.tree && <code>{attempt.tree}</code>}</Fact>
            <Fact name="Tools">{toolsOf(used).join(", ")}</Fact>
            <Fact name="Image">{used?.image && <code>{used.image}</code>}</Fact>
            <Fact name="Service images">{used?.service_images && <code>{serviceImagesOf(used).join(", ")}</code>}</Fact>
            <Fact name="Model">{attempt.model}</Fact>
            <Fact name="Spent">{attempt.usage && describeUsage(attempt.usage)}</Fact>
            <Fact name="Sandbox">{attempt.sandboxed && "It ran in one"}</Fact>
            <Fact name="Hosts reached">{attempt.hosts?.join(", ")}</Fact>
            <Fact name="Hosts blocked">{attempt.blocked_hosts?.join(", ")}</Fact>
            <Fact name="Started">{formatDate(attempt.started_at)}</Fact>
            <Fact name="Ended">{attempt.ended_at && formatDate(attempt.ended_at)}</Fact>
          </Facts>
        </Section>
      </Sections>
    </Scroller>
  );
}

function AttemptChanges({ run, attempt }: { run: string; attempt: Attempt }) {
  if (!attempt.changed) {
    return (
      <Empty
        icon={IconFileDiff}
        title={attempt.ended_at ? "This attempt changed no files" : "Its changes show once it has ended"}
      />
    );
  }
  return (
    <Scroller>
      <Sections>
        <RunDiff run={run} step={attempt.step} />
      </Sections>
    </Scroller>
  );
}
