import { IconRocket } from "@tabler/icons-react";
import { Unreadable } from "../projects/Unreadable";
import { useAcrossProjects } from "../projects/useAcrossProjects";
import { ProjectFilter } from "../ui/filters";
import { Loaded } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { Primer } from "../ui/Primer";
import { useUrlState } from "../ui/useUrlState";
import { Delivery } from "./Delivery";
import { EnvironmentCard } from "./EnvironmentCard";
import classes from "./Environments.module.css";
import { Problems } from "./Notices";
import { environmentsQuery } from "./queries";
import type { Environment } from "./types";

const EXAMPLE = `# .sluice/project.yaml
environments:
  staging: {}
  production: {after: staging, tags: ["v*"]}

# In a workflow
nodes:
  deploy: {environment: staging, run: ./deploy.sh}`;

/** What is deployed where, in every project. */
export function EnvironmentsPage() {
  const [{ project: only }] = useUrlState();
  const query = useAcrossProjects(environmentsQuery, only);
  return (
    <Page
      title="Environments"
      description="What is deployed where, since when, and who approved it."
      actions={<ProjectFilter />}
    >
      <Unreadable problems={query.problems} />
      <Loaded query={query}>
        {(all) => {
          const projects = [...new Set(all.map(({ project }) => project))];
          if (projects.length === 0 && query.problems.length === 0) return <NoEnvironments />;
          return projects.map((name) => (
            <ProjectEnvironments key={name} name={name} all={all.filter(({ project }) => project === name)} />
          ));
        }}
      </Loaded>
    </Page>
  );
}

function NoEnvironments() {
  return (
    <Primer icon={IconRocket} title="No environments yet" yaml={EXAMPLE}>
      Declare them in the project file on the tracked branch, and name one on each node that deploys. Sluice then
      records every deployment, and can promote a release or roll it back.
    </Primer>
  );
}

function ProjectEnvironments({ name, all }: { name: string; all: Environment[] }) {
  // The last environment that has had a deployment is the nearest to the users.
  const charted = all.findLast(({ latest, removed }) => latest && !removed);
  return (
    <div className={classes.project}>
      <Section title={name}>
        <Problems of={all[0]} />
        <ol className={classes.pipeline} aria-label={`Environments of ${name}`}>
          {all.map((environment, index) => (
            <li key={environment.name} data-follows={index > 0 && environment.after === all[index - 1]?.name}>
              <EnvironmentCard environment={environment} all={all} />
            </li>
          ))}
        </ol>
      </Section>
      {charted && <Delivery environment={charted} />}
    </div>
  );
}
