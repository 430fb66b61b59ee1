import { Button, Group, Stack } from "@mantine/core";
import {
  IconBrandDiscord,
  IconBrandSlack,
  IconBrandTeams,
  IconMail,
  IconMessages,
  IconSend,
  IconWebhook,
} from "@tabler/icons-react";
import { useMutation, useQuery } from "@tanstack/react-query";
import { forPages } from "../api/advice";
import { api, unwrap } from "../api/client";
import { channelsQuery } from "../api/listQueries";
import type { Channel } from "../api/types";
import { refreshLists } from "../live/refresh";
import { useCan } from "../session/useSession";
import { Failure } from "../ui/Failure";
import { capitalize, plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { notify } from "../ui/notify";
import { Primer } from "../ui/Primer";
import { Tag } from "../ui/Tag";
import { Ago, Until } from "../ui/time";
import { Entry, Item } from "./Entry";

const EXAMPLE = `notify:
  slack:
    token: SLACK_TOKEN
    signing_secret: SLACK_SIGNING
    people: {T0123/U0456: ann}
  channels:
    team: {slack: C0123456789}`;

const services = {
  slack: { label: "Slack", icon: IconBrandSlack },
  discord: { label: "Discord", icon: IconBrandDiscord },
  teams: { label: "Teams", icon: IconBrandTeams },
  email: { label: "E-mail", icon: IconMail },
  webhook: { label: "Webhook", icon: IconWebhook },
};

const kinds = { requests: "requests", failures: "failures and recoveries", events: "every event" };

export function Channels({ project }: { project: string }) {
  // What the outbox does is not announced.
  const query = useQuery({ ...channelsQuery(project), refetchInterval: 3000 });
  return (
    <Loaded query={query}>
      {({ channels, problem }) => (
        <Stack gap={12}>
          {problem && (
            <Notice tone="bad">
              <b>The project file cannot be used.</b> Until it can, messages wait and clicks are refused.
              <pre className="prose">{forPages(problem)}</pre>
            </Notice>
          )}
          {channels.map((channel) => (
            <ChannelCard key={channel.name} project={project} channel={channel} />
          ))}
          {channels.length === 0 && !problem && (
            <Primer icon={IconMessages} title="This project has no channels" yaml={EXAMPLE}>
              Name them in <code>.sluice/project.yaml</code>, and store the secrets that it names.
            </Primer>
          )}
        </Stack>
      )}
    </Loaded>
  );
}

function ChannelCard({ project, channel }: { project: string; channel: Channel }) {
  const { name, service, target, gets, problem, backlog, dropped, sent_at, error, error_at, retry_at } = channel;
  const test = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/projects/{project}/channels/{channel}/test", {
          params: { path: { project, channel: name } },
        }),
      ),
    onSuccess: () => notify(`The test arrived in ${name}.`),
    onSettled: refreshLists,
  });
  return (
    <Entry
      name={name}
      about={target}
      tags={
        <Group gap={4}>
          <Tag icon={services[service].icon}>{services[service].label}</Tag>
          {problem ? <Tag tone="warn">Not set up</Tag> : retry_at && <Tag tone="bad">Failing</Tag>}
        </Group>
      }
      actions={
        useCan("operator", project) && (
          <Button
            aria-label={`Send a test to ${name}`}
            leftSection={<IconSend size={14} />}
            loading={test.isPending}
            onClick={() => test.mutate()}
          >
            Send a test
          </Button>
        )
      }
      items={
        <>
          <Item name="Gets" wide>
            {capitalize(gets.map((kind) => kinds[kind]).join(", ") || "only the approvals that name it")}
          </Item>
          <Item name="Last sent">{sent_at ? <Ago time={sent_at} /> : <span className="muted">Never</span>}</Item>
          <Item name="Backlog">{backlog > 0 && plural(backlog, "message")}</Item>
          <Item name="Given up">{dropped > 0 && plural(dropped, "message")}</Item>
        </>
      }
    >
      {problem && <Notice tone="warn">{capitalize(forPages(problem))}</Notice>}
      {error && error !== problem && (
        <Notice tone={retry_at ? "bad" : "neutral"}>
          <b>{retry_at ? "Sending failed" : "The last error was"}</b> {error_at && <Ago time={error_at} />}
          {retry_at && (
            <>
              . Next try: <Until time={retry_at} />
            </>
          )}
          .<p className="muted prose">{capitalize(error)}</p>
        </Notice>
      )}
      <Failure error={test.error} />
    </Entry>
  );
}
