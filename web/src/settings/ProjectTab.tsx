import { Button, Group, NativeSelect, Stack } from "@mantine/core";
import { IconFolder, IconLock } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import type { ComponentType } from "react";
import { projectsQuery } from "../api/listQueries";
import type { Role } from "../api/types";
import { allows } from "../session/roles";
import { useSession } from "../session/useSession";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { useUrlState } from "../ui/useUrlState";

interface Props {
  /** The least role that may see the tab. */
  takes: Role;
  about: string;
  content: ComponentType<{ project: string }>;
}

/** A tab of settings that belong to one project, which the address names. */
export function ProjectTab({ takes, about, content: Content }: Props) {
  const [url, setUrl] = useUrlState();
  const { grants } = useSession();
  return (
    <Loaded query={useQuery(projectsQuery)}>
      {(projects) => {
        const names = projects.map(({ name }) => name);
        const project = url.project ?? names.find((name) => allows(grants, takes, name)) ?? names[0];
        if (!project) return <Empty icon={IconFolder} title="No projects yet" />;
        if (!names.includes(project)) {
          const others = <Button onClick={() => setUrl({ project: undefined })}>Show another project</Button>;
          return <Empty icon={IconFolder} title={`There is no project ${project}`} action={others} />;
        }
        return (
          <Stack gap={16}>
            <Group justify="space-between" wrap="nowrap" mih={30}>
              <p className="muted">{about}</p>
              <NativeSelect
                size="xs"
                flex="none"
                maw={200}
                aria-label="Project"
                data={names}
                value={project}
                onChange={({ target }) => setUrl({ project: target.value })}
              />
            </Group>
            {allows(grants, takes, project) ? (
              <Content key={project} project={project} />
            ) : (
              <Empty icon={IconLock} title={`This takes an ${takes} of ${project}`} />
            )}
          </Stack>
        );
      }}
    </Loaded>
  );
}
