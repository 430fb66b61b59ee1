import { Group } from "@mantine/core";
import type { GraphNode } from "../api/types";
import { CodeBlock } from "../ui/CodeBlock";
import { Fact, Facts } from "../ui/Facts";
import { capitalize } from "../ui/format";
import { Tag } from "../ui/Tag";
import { aboutNode } from "./kinds";

/** A node as its workflow's file has it. */
export function NodeDefinition({ node }: { node: GraphNode }) {
  const isAgent = node.kind === "agent";
  const text = isAgent ? node.prompt : node.action;
  return (
    <>
      {node.description && <p className="prose">{node.description}</p>}
      {text && <CodeBlock>{text}</CodeBlock>}
      <Facts>
        <Fact name="Answered by">{isAgent && aboutNode(node)}</Fact>
        <Fact name="Only if">{node.if && <code>{node.if}</code>}</Fact>
        <Fact name="Retries">{node.retries ? `Up to ${node.retries}` : undefined}</Fact>
        <Fact name="Deploys to">{node.environment}</Fact>
        <Fact name="Lock">{node.lock}</Fact>
        <Fact name="Resources">{node.resources}</Fact>
        <Fact name="Risk">{node.risk && capitalize(node.risk)}</Fact>
        <Fact name="For each">{node.for_each && !node.matrix && "Runs once for each item of a list"}</Fact>
        <Fact name="Matrix">{node.matrix && <code>{node.matrix}</code>}</Fact>
        <Fact name="Folder">{node.dir && <code>{node.dir}</code>}</Fact>
        <Fact name="Sources">{node.sources && <code>{node.sources.join(", ")}</code>}</Fact>
        <Fact name="Tools">{node.tools && <code>{node.tools.join(", ")}</code>}</Fact>
        <Fact name="Image">{node.image && <code>{node.image}</code>}</Fact>
        <Fact name="Services">{node.services?.join(", ")}</Fact>
        <Fact name="Optional">{node.optional && "Its failure does not fail the run"}</Fact>
        <Fact name="Always">{node.always && "Runs even after a failure or a cancel"}</Fact>
        <Fact name="Tags">
          {node.tags?.length ? (
            <Group gap={4}>
              {node.tags.map((tag) => (
                <Tag key={tag}>{tag}</Tag>
              ))}
            </Group>
          ) : undefined}
        </Fact>
      </Facts>
    </>
  );
}
