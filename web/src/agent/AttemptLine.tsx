import { Stack } from "@mantine/core";
import { IconCoin, IconCpu, IconShieldCheck, IconShieldOff } from "@tabler/icons-react";
import type { Attempt, NodeState } from "../api/types";
import { capitalize } from "../ui/format";
import { Meta, MetaItem } from "../ui/Meta";
import { Notice } from "../ui/Notice";
import { describeUsage } from "../usage/words";
import { FallbackNotice } from "./Fallback";
import { troubles } from "./words";

/** What stands over a transcript: the model, the cost, the sandbox, and what went wrong. */
export function AttemptLine({ attempt, agent }: { attempt: Attempt; agent: NodeState["agent"] }) {
  const { model = agent?.model, usage, sandboxed, fallback, trouble, reason, dropped } = attempt;
  return (
    <Stack gap={8} px="var(--gutter)" py={10}>
      {fallback ? (
        <FallbackNotice />
      ) : (
        <Meta>
          {/* The http runtime starts no process that a sandbox could hold. */}
          {agent?.runtime !== "http" && (
            <MetaItem icon={sandboxed ? IconShieldCheck : IconShieldOff} label="Sandbox">
              {sandboxed ? "Sandboxed" : "Not sandboxed"}
            </MetaItem>
          )}
          {model && (
            <MetaItem icon={IconCpu} label="Model">
              {model}
            </MetaItem>
          )}
          {usage && (
            <MetaItem icon={IconCoin} label="Spent">
              {describeUsage(usage)}
            </MetaItem>
          )}
        </Meta>
      )}
      {dropped && (
        <Notice tone="warn">
          <b>Changes to ignored files were dropped,</b> since only the diff counts: {dropped.join(", ")}
        </Notice>
      )}
      {trouble && (
        <Notice tone={trouble === "quota" || trouble === "budget" ? "warn" : "bad"}>
          <b>{troubles[trouble]}.</b> {reason && capitalize(reason)}
        </Notice>
      )}
    </Stack>
  );
}
