import { Button } from "@mantine/core";
import {
  IconAdjustments,
  IconAlertTriangleFilled,
  IconFile,
  IconGitCommit,
  IconPencil,
  IconPlayerPlay,
  IconRosetteDiscountCheck,
} from "@tabler/icons-react";
import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";
import { ApiError } from "../api/client";
import { runsQuery, workflowQuery } from "../api/listQueries";
import type { Workflow } from "../api/types";
import { NotFoundPage } from "../app/NotFoundPage";
import { address, editorPath, workflowPath } from "../app/paths";
import { DraftTags } from "../files/DraftTags";
import { GraphCanvas } from "../graph/GraphCanvas";
import { History } from "../history/History";
import { RunTable } from "../runs/RunTable";
import { useCan } from "../session/useSession";
import { Starters } from "../triggers/Starters";
import { Diagnostics } from "../ui/Diagnostics";
import { Empty } from "../ui/Empty";
import { capitalize, plural, shortHash } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Loaded } from "../ui/Loaded";
import { Meta, MetaItem } from "../ui/Meta";
import { Notice } from "../ui/Notice";
import { Sections } from "../ui/Page";
import { Paged } from "../ui/Paged";
import { Tag } from "../ui/Tag";
import { useOpenNode } from "../ui/useOpenNode";
import { useTitle } from "../ui/useTitle";
import { positive, useUrlState } from "../ui/useUrlState";
import { Headline, Scroller, Workspace, WorkspaceHeader } from "../ui/Workspace";
import { BadgeDialog } from "./BadgeDialog";
import { DefinitionPanel } from "./DefinitionPanel";
import { LastGoodBanner } from "./LastGoodBanner";
import { SourceView } from "./SourceView";
import { StartDialog } from "./StartDialog";

export function WorkflowPage() {
  const { project = "", workflow = "", tab = "graph" } = useParams();
  const query = useQuery(workflowQuery(project, workflow));
  useTitle(workflow);
  if (!["graph", "mistakes", "source", "runs", "history"].includes(tab)) return <NotFoundPage />;
  // A push can remove it while it is open.
  const gone = query.error instanceof ApiError && query.error.status === 404;
  return (
    <Loaded query={gone ? { ...query, data: undefined } : query}>
      {(found) => <WorkflowView key={`${project}/${workflow}`} workflow={found} tab={tab} />}
    </Loaded>
  );
}

function WorkflowView({ workflow, tab: wanted }: { workflow: Workflow; tab: string }) {
  const { project, name, graph, diagnostics, notices } = workflow;
  const tabs = {
    ...(graph && { graph: "Graph" }),
    ...(!workflow.valid && { mistakes: "Mistakes" }),
    source: "Source",
    runs: "Runs",
    history: "History",
  };
  const tab = wanted in tabs ? wanted : graph ? "graph" : "mistakes";
  const navigate = useNavigate();
  const [url, setUrl] = useUrlState();
  const openNode = useOpenNode();
  const node = graph?.nodes.find(({ id }) => id === url.node);
  const canStart = useCan("operator", project) && Boolean(workflow.in_force);
  const canEdit = useCan("editor", project);
  const [showsBadge, setShowsBadge] = useState(false);
  const header = (
    <WorkspaceHeader
      trail={[
        { label: "Workflows", to: "/workflows" },
        { label: project, to: address(["workflows"], { project }) },
      ]}
      title={name}
      actions={
        <>
          <IconButton icon={IconRosetteDiscountCheck} label="Status badge" onClick={() => setShowsBadge(true)} />
          {canEdit && (
            <Button component={Link} to={editorPath(project, workflow.file)} leftSection={<IconPencil size={14} />}>
              Edit
            </Button>
          )}
          {canStart && (
            <Button
              variant="filled"
              leftSection={<IconPlayerPlay size={14} />}
              onClick={() => setUrl({ start: "new" })}
            >
              Run
            </Button>
          )}
        </>
      }
    >
      <Headline>{workflow.description ?? name}</Headline>
      <Meta>
        <DraftTags project={project} file={workflow.file} />
        {!workflow.valid && (
          <Tag tone="bad" icon={IconAlertTriangleFilled}>
            {plural(diagnostics.length, "mistake")}
          </Tag>
        )}
        <MetaItem icon={IconFile} label="File">
          {workflow.file}
        </MetaItem>
        <MetaItem icon={IconGitCommit} label="Commit">
          <code>{shortHash(workflow.commit)}</code>
        </MetaItem>
        {workflow.mode && (
          <MetaItem icon={IconAdjustments} label="Mode">
            {capitalize(workflow.mode)}
          </MetaItem>
        )}
        <Starters workflow={workflow} />
      </Meta>
      <LastGoodBanner workflow={workflow} />
      {notices && (
        <Notice>
          This is an agent-spine file, and parts of it mean something else in Sluice.{" "}
          <Link className="link" to={workflowPath(project, name, "source")}>
            Read {plural(notices.length, "notice")}
          </Link>
        </Notice>
      )}
    </WorkspaceHeader>
  );
  return (
    <Workspace
      header={header}
      tabs={tabs}
      tab={tab}
      onTab={(next) => navigate(workflowPath(project, name, next === "graph" ? "" : next))}
      side={
        node && <DefinitionPanel key={node.id} workflow={workflow} node={node} onClose={() => openNode(undefined)} />
      }
    >
      {tab === "graph" && graph && (
        <GraphCanvas graph={graph} positions={workflow.positions} opened={node?.id} onOpen={openNode} />
      )}
      {tab === "mistakes" && (
        <Scroller>
          <Sections>
            {!graph && <Notice tone="bad">This workflow cannot run until a commit mends it.</Notice>}
            <Diagnostics diagnostics={diagnostics} />
          </Sections>
        </Scroller>
      )}
      {tab === "source" && (
        <SourceView
          source={workflow.source ?? ""}
          diagnostics={diagnostics.filter(({ file }) => file === workflow.file)}
          notices={notices}
          line={positive(url.line)}
        />
      )}
      {tab === "runs" && <WorkflowRuns workflow={workflow} />}
      {tab === "history" && <History project={project} file={workflow.file} />}
      {showsBadge && <BadgeDialog workflow={workflow} onClose={() => setShowsBadge(false)} />}
      {url.start && canStart && (
        <StartDialog
          workflow={workflow}
          like={url.start === "new" ? undefined : url.start}
          onClose={() => setUrl({ start: undefined })}
        />
      )}
    </Workspace>
  );
}

function WorkflowRuns({ workflow: { project, name } }: { workflow: Workflow }) {
  const query = useInfiniteQuery(runsQuery({ project, workflow: name, called: true }));
  return (
    <Scroller>
      <Sections>
        <Paged query={query} empty={<Empty icon={IconPlayerPlay} title="This workflow has not run yet" />}>
          {(runs) => <RunTable runs={runs} />}
        </Paged>
      </Sections>
    </Scroller>
  );
}
