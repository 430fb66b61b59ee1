import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "react-router";
import { NotFoundPage } from "../app/NotFoundPage";
import { address, environmentPath, runPath } from "../app/paths";
import { Digests } from "../receipts/Digests";
import { Fact, Facts } from "../ui/Facts";
import { formatDate } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Meta } from "../ui/Meta";
import { Section, Sections } from "../ui/Page";
import { Ago } from "../ui/time";
import { useTitle } from "../ui/useTitle";
import { Headline, Scroller, Workspace, WorkspaceHeader } from "../ui/Workspace";
import { Actions } from "./Actions";
import { Commits } from "./Commits";
import { Delivery } from "./Delivery";
import { SiteLink, StatusTags } from "./EnvironmentCard";
import { History } from "./History";
import { Notices, Problems } from "./Notices";
import { environmentsQuery } from "./queries";
import type { Environment } from "./types";
import { arrivals, describeApproval } from "./words";

const TABS = { history: "History", commits: "Commits", delivery: "Delivery", details: "Details" };

/** One environment: its history, its distance from the others, its figures and its terms. */
export function EnvironmentPage() {
  const { project = "", environment: name = "", tab = "history" } = useParams();
  const navigate = useNavigate();
  const query = useQuery(environmentsQuery(project));
  useTitle(`${name} · ${project}`);
  return (
    <Loaded query={query}>
      {(all) => {
        const environment = all.find((one) => one.name === name);
        if (!environment || !Object.hasOwn(TABS, tab)) return <NotFoundPage />;
        return (
          <Workspace
            key={`${project} ${name}`}
            header={<Header environment={environment} all={all} />}
            tabs={TABS}
            tab={tab}
            onTab={(next) => navigate(environmentPath(project, name, next === "history" ? "" : next))}
          >
            <Scroller>
              <Sections>
                {tab === "history" && (
                  <Section title="Deployments">
                    <Problems of={environment} />
                    <Notices environment={environment} />
                    <History environment={environment} />
                  </Section>
                )}
                {tab === "commits" && <Commits environment={environment} all={all} />}
                {tab === "delivery" && <Delivery environment={environment} withTable />}
                {tab === "details" && <Details environment={environment} />}
              </Sections>
            </Scroller>
          </Workspace>
        );
      }}
    </Loaded>
  );
}

function headlineOf({ name, current, status }: Environment): string {
  if (status !== "uncertain") {
    return current ? `${name} has ${current.release}` : `No release has succeeded in ${name} yet`;
  }
  return `It is uncertain what ${name} has${current ? `. The last good release is ${current.release}` : ""}`;
}

function Header({ environment, all }: { environment: Environment; all: Environment[] }) {
  const { project, name, current } = environment;
  const trail = [
    { label: "Environments", to: "/environments" },
    { label: project, to: address(["environments"], { project }) },
  ];
  return (
    <WorkspaceHeader trail={trail} title={name} actions={<Actions environment={environment} all={all} />}>
      <Headline>{headlineOf(environment)}</Headline>
      <Meta>
        <StatusTags environment={environment} />
        {current && (
          <>
            <span>
              {arrivals[current.kind]} <Ago time={current.since} />
            </span>
            <span>{describeApproval(current.approved_by)}</span>
          </>
        )}
        <SiteLink environment={environment} />
      </Meta>
    </WorkspaceHeader>
  );
}

function Details({ environment }: { environment: Environment }) {
  const { project, name, current, after, approvers, branches, tags, url } = environment;
  return (
    <>
      {current && (
        <Section title={environment.status === "uncertain" ? "Last good release" : "Current release"}>
          <Facts>
            <Fact name="Release">{current.release}</Fact>
            <Fact name="Since">{formatDate(current.since)}</Fact>
            <Fact name="Run">
              <Link className="link" to={runPath(current.run)}>
                {current.run}
              </Link>
            </Fact>
            <Fact name="Commit">
              <code>{current.commit}</code>
            </Fact>
            <Fact name="Artifacts">
              {current.artifacts.length > 0 ? <Digests files={current.artifacts} /> : "None"}
            </Fact>
            <Fact name="To check it">
              <code>sluice verify --environment {name}</code>
            </Fact>
          </Facts>
        </Section>
      )}
      {!environment.removed && (
        <Section title="Terms in the project file">
          <Facts>
            <Fact name="After">
              {after && (
                <Link className="link" to={environmentPath(project, after)}>
                  {after}
                </Link>
              )}
            </Fact>
            <Fact name="Approvers">{approvers?.join(", ") || "None"}</Fact>
            <Fact name="Branches">{branches?.join(", ")}</Fact>
            <Fact name="Tags">{tags?.join(", ")}</Fact>
            <Fact name="Address">{url}</Fact>
          </Facts>
        </Section>
      )}
    </>
  );
}
