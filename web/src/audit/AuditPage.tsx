import { Button } from "@mantine/core";
import { IconDownload, IconHistory } from "@tabler/icons-react";
import { useInfiniteQuery } from "@tanstack/react-query";
import { auditExportUrl } from "../api/downloads";
import { auditQuery } from "../api/listQueries";
import type { AuditEntry, AuditType } from "../api/types";
import { Empty } from "../ui/Empty";
import { ChoiceFilter, ProjectFilter, SearchFilter } from "../ui/filters";
import { formatDate } from "../ui/format";
import { NoMatch } from "../ui/NoMatch";
import { Filters, Page } from "../ui/Page";
import { Paged } from "../ui/Paged";
import { Card, type Column, Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";
import { About, Digest, ProjectName, types, What } from "./cells";

const columns: Column<AuditEntry>[] = [
  { title: "Time", width: 188, cell: ({ time }) => <time className="muted">{formatDate(time)}</time> },
  { title: "Who", width: 110, cell: ({ actor }) => actor },
  { title: "What", cell: (entry) => <What entry={entry} /> },
  { title: "About", cell: (entry) => <About entry={entry} /> },
  { title: "Project", width: 110, cell: (entry) => <ProjectName entry={entry} /> },
  { title: "Digest", width: 150, secondary: true, end: true, cell: (entry) => <Digest entry={entry} /> },
];

export function AuditPage() {
  const [{ project, actor, ...url }] = useUrlState();
  const type = (Object.keys(types) as AuditType[]).find((type) => type === url.type);
  const filters = { project, actor, type };
  const query = useInfiniteQuery(auditQuery(filters));
  const nothing = (
    <Card>
      <Empty icon={IconHistory} title="Nothing has happened yet" />
    </Card>
  );
  return (
    <Page
      title="Audit"
      description="Who started, decided and changed what. Digests stand in for inputs and outputs, here and in the export."
      actions={
        <Button component="a" href={auditExportUrl(filters)} download leftSection={<IconDownload size={14} />}>
          Export
        </Button>
      }
    >
      <Filters>
        <SearchFilter name="actor" label="Filter by a person’s exact name" />
        <ProjectFilter />
        <ChoiceFilter
          name="type"
          label="Kind of entry"
          all="Every kind"
          options={Object.entries(types).map(([value, label]) => ({ value, label }))}
        />
      </Filters>
      <Paged query={query} empty={project || actor || type ? <NoMatch noun="entry" /> : nothing}>
        {(entries) => <Table stacks label="Audit entries" columns={columns} rows={entries} rowKey={({ id }) => id} />}
      </Paged>
    </Page>
  );
}
