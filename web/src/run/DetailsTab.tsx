import { Flex } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { artifactsQuery } from "../api/runQueries";
import type { Run } from "../api/types";
import { CheckList, hasChecks } from "../checks/CheckList";
import { LogViewer } from "../log/LogViewer";
import { ArtifactList } from "../node/ArtifactList";
import { Receipts } from "../receipts/Receipts";
import { actorInWords, noteOf } from "../runs/origin";
import { Fact, Facts, ValueList } from "../ui/Facts";
import { formatDate } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Section, Sections } from "../ui/Page";
import { Card } from "../ui/Table";
import { Scroller } from "../ui/Workspace";
import { Budgets } from "../usage/Budgets";
import { describeUsage } from "../usage/words";
import { IgnoredEditMistakes } from "./IgnoredEdit";

const SETUP_STEP = 0;

export function DetailsTab({ run, at }: { run: Run; at?: number }) {
  const artifacts = useQuery(artifactsQuery(run.id));
  return (
    <Scroller>
      <Sections>
        <IgnoredEditMistakes run={run} />
        <Section title="Inputs">
          <ValueList values={run.inputs} none="This workflow takes none." />
        </Section>
        <Section title="Outputs">
          <ValueList values={run.outputs} none="The run has returned none." />
        </Section>
        {hasChecks(run.checks) && (
          <Section title="Checks">
            <CheckList run={run.id} at={at} checks={run.checks} />
          </Section>
        )}
        {run.budgets && run.budgets.length > 0 && (
          <Section title="Budgets">
            <Budgets budgets={run.budgets} />
          </Section>
        )}
        <Receipts run={run.id} />
        <Section title="Artifacts">
          <Loaded query={artifacts}>{(artifacts) => <ArtifactList artifacts={artifacts} withNode />}</Loaded>
        </Section>
        <Section title="Record">
          <Facts>
            <Fact name="Workflow file">
              <code>{run.file}</code>
            </Fact>
            <Fact name="Pinned version">
              <code>{run.version.digest}</code>
            </Fact>
            <Fact name="Read from">
              {run.version.commit && <code>{run.version.commit}</code>}
              {run.version.dirty && " with uncommitted edits"}
            </Fact>
            <Fact name="Tag">{run.tag}</Fact>
            <Fact name="Measured from">{run.base && <code>{run.base}</code>}</Fact>
            <Fact name="Tree">{run.tree && <code>{run.tree}</code>}</Fact>
            <Fact name="Project">
              <code>{run.project}</code>
            </Fact>
            <Fact name="Workspace">{run.reclaimed ? "Reclaimed" : run.workspace && <code>{run.workspace}</code>}</Fact>
            <Fact name="Get its files">{run.ref && <code>sluice checkout {run.id}</code>}</Fact>
            <Fact name="Started">{`${formatDate(run.started_at)} by ${actorInWords(run.actor)}`}</Fact>
            <Fact name="Ended">{run.ended_at && formatDate(run.ended_at)}</Fact>
            <Fact name="Spent">{run.usage.calls > 0 && describeUsage(run.usage)}</Fact>
            <Fact name="Note">{noteOf(run)}</Fact>
          </Facts>
        </Section>
        {run.setup && (
          <Section title="The project’s setup">
            <Card>
              <Flex h={340} direction="column">
                <LogViewer run={run.id} step={SETUP_STEP} live={!run.tree && !run.ended_at} />
              </Flex>
            </Card>
          </Section>
        )}
      </Sections>
    </Scroller>
  );
}
