import { Button } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import { doctorQuery } from "../api/listQueries";
import type { Doctor } from "../api/types";
import { address } from "../app/paths";
import { Fact, Facts } from "../ui/Facts";
import { capitalize, formatDate } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { type Column, Subline, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Budgets } from "../usage/Budgets";
import { Gauge } from "../usage/Gauge";
import { describeUsage } from "../usage/words";

type Finding = Doctor["roles"][number];

const abilities = { tools: "tools", commands: "a list of commands", schema: "a schema", cost: "costs in dollars" };

const abilitiesOf = (finding: Finding) =>
  Object.entries(abilities).flatMap(([key, words]) => (finding[key as keyof typeof abilities] ? [words] : []));

const columns: Column<Finding>[] = [
  {
    title: "Role",
    cell: ({ role, writes, description, problem }) => (
      <>
        <b>{role}</b> <span className="muted">{writes ? "may change files" : "only reads"}</span>
        {description && <Subline>{description}</Subline>}
        {problem && <p className="prose">{capitalize(forPages(problem))}</p>}
      </>
    ),
  },
  {
    title: "Runtime",
    width: 220,
    secondary: true,
    cell: ({ runtime, version, model, sign_in }) => (
      <>
        {runtime ?? <span className="muted">None</span>} <span className="muted">{version}</span>
        {model && <Subline>Model: {model}</Subline>}
        {sign_in && <Subline>Signs in with {sign_in}</Subline>}
      </>
    ),
  },
  { title: "Supports", width: 170, secondary: true, cell: (finding) => capitalize(abilitiesOf(finding).join(", ")) },
  {
    title: "State",
    width: 116,
    end: true,
    cell: ({ problem, runtime }) =>
      !runtime ? <Tag>Not set up</Tag> : problem ? <Tag tone="bad">Unusable</Tag> : <Tag tone="good">Ready</Tag>,
  },
];

export function Agents({ project }: { project: string }) {
  const query = useQuery({ ...doctorQuery(project), refetchOnMount: "always" });
  const probe = (
    <Button leftSection={<IconRefresh size={14} />} loading={query.isFetching} onClick={() => query.refetch()}>
      Probe again
    </Button>
  );
  return (
    <Loaded query={query}>
      {({
        sandbox,
        no_sandbox,
        sandbox_problem,
        equipment_problems,
        roles,
        missing_secrets,
        today,
        budget,
        quotas,
      }) => (
        <>
          {no_sandbox && <Notice tone="warn">There is no sandbox, so agents ask before they run: {no_sandbox}</Notice>}
          {sandbox_problem && <Notice tone="warn">{capitalize(sandbox_problem)}</Notice>}
          {equipment_problems?.map((problem) => (
            <Notice key={problem} tone="warn">
              {capitalize(problem)}
            </Notice>
          ))}
          {missing_secrets.length > 0 && (
            <Notice tone="warn">
              These{" "}
              <Link className="link" to={address(["settings", "secrets"], { project })}>
                secrets
              </Link>{" "}
              are named but not set: {missing_secrets.join(", ")}
            </Notice>
          )}
          <Section title="Roles" aside={probe}>
            <Table label="Roles" columns={columns} rows={roles} rowKey={({ role }) => role} />
            <Facts>
              <Fact name="Sandbox">{sandbox}</Fact>
            </Facts>
          </Section>
          <Section title="Spent today">
            <p>{today.calls > 0 ? capitalize(describeUsage(today)) : "No agent has been called today."}</p>
            {budget ? (
              <Budgets budgets={[budget]} />
            ) : (
              <p className="muted">The project file sets no budget for a day.</p>
            )}
          </Section>
          <Section title="Quotas">
            {quotas.length === 0 && <p className="muted">The project file sets none.</p>}
            {quotas.map(({ provider, percent, resets_at }) => (
              <Gauge
                key={provider}
                name={provider}
                text={`${Math.floor(percent)}% used, until ${formatDate(resets_at)}`}
                share={percent / 100}
              />
            ))}
          </Section>
        </>
      )}
    </Loaded>
  );
}
