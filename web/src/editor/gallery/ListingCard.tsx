import { Button, Group } from "@mantine/core";
import { IconAlertTriangle, IconCheck } from "@tabler/icons-react";
import { useNavigate } from "react-router";
import type { Listing, Operation } from "../../api/types";
import { editorPath } from "../../app/paths";
import { fileOf, kindOf } from "../../files/names";
import { CodeBlock } from "../../ui/CodeBlock";
import { Tag } from "../../ui/Tag";
import classes from "./Gallery.module.css";

const needWords = {
  runtime: "An agent",
  forge: "A forge",
  capability: "",
  environment: "Environment ",
  secret: "Secret ",
  program: "",
};

export function ListingCard({ project, listing }: { project: string; listing: Listing }) {
  const navigate = useNavigate();
  const { id, name, catalog, description, installed, needs, settings, files } = listing;
  const own = catalog === "project";
  const open = () => {
    const errand: Operation | undefined = installed ? undefined : { op: "install", name: id };
    navigate(editorPath(project, (own && files[0]) || fileOf("workflow", name)), { state: { errand } });
  };
  const verb = installed ? "Open" : "Install";
  return (
    <li className={classes.card}>
      <Group gap={8} wrap="nowrap">
        <h3 className="truncate">{name}</h3>
        {!own && catalog !== "built-in" && <Tag>{catalog}</Tag>}
        {installed && (
          <Tag tone="good" icon={IconCheck}>
            In the project
          </Tag>
        )}
        <Button ml="auto" flex="none" aria-label={`${verb} ${id}`} onClick={open}>
          {verb}
        </Button>
      </Group>
      <p>{description}</p>
      <Group gap={4}>
        <span className="muted">{needs.length > 0 ? "Needs" : "Needs no setup."}</span>
        {needs.map(({ kind, name = "", lacking }) => (
          <Tag key={kind + name} tone={lacking ? "warn" : "neutral"} icon={lacking ? IconAlertTriangle : undefined}>
            {needWords[kind] + name}
          </Tag>
        ))}
      </Group>
      {!installed && files.some((file) => kindOf(file) === "policy") && (
        <p className="muted">It brings a policy, which takes an admin to commit.</p>
      )}
      {settings && (
        <details>
          <summary>What to add to the project file</summary>
          <CodeBlock>{settings}</CodeBlock>
        </details>
      )}
    </li>
  );
}
