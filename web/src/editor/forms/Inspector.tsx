import { useQuery } from "@tanstack/react-query";
import { memo, useEffect, useRef } from "react";
import { schemaQuery } from "../../api/fileQueries";
import { Loaded } from "../../ui/Loaded";
import { graphOf, useDraft, useEditor, useView } from "../draft/context";
import { nodeId, transitionId } from "../draft/identity";
import classes from "./Form.module.css";
import { focusField, useStrayKeys } from "./focus";
import { EdgeForm, SeveralForm, WorkflowForm } from "./forms";
import { NodeForm } from "./NodeForm";
import { entrySchema, type Schema } from "./schema";

/** The form of whatever is selected or, with nothing, of the workflow. */
export const Inspector = memo(function Inspector() {
  const { view } = useEditor();
  const query = useQuery(schemaQuery("workflow"));
  const panel = useRef<HTMLElement>(null);
  const { nodes, edges } = useView((state) => state.selection);
  const field = useView((state) => state.field);
  const node = useDraft((draft) => graphOf(draft).nodes.find(({ id }) => id === nodes[0]));
  const edge = useDraft((draft) => graphOf(draft).edges.find(({ id }) => id === edges[0]));
  // A form belongs to an identity, so it stays open, with its focus, when its node is renamed or its transition moves.
  const nodeKey = useDraft((draft) => node && (nodeId(draft, node.id) ?? node.id));
  const edgeKey = useDraft((draft) => edge && (transitionId(draft, edge.id) ?? edge.id));
  const swallowStrayKey = useStrayKeys(panel);

  useEffect(() => {
    // The fields are drawn only once the schema has arrived.
    if (!field || !query.data) return;
    focusField(panel.current, field.key);
    view.set({ field: undefined });
  }, [field, view, query.data]);

  return (
    <aside
      ref={panel}
      aria-label="Form"
      className={classes.inspector}
      data-form
      data-selected={nodes.length + edges.length > 0}
      tabIndex={-1}
      onKeyDown={(event) => {
        swallowStrayKey(event);
        if (event.key === "Escape" && !event.defaultPrevented) view.set({ reveal: { node: nodes.at(-1) } });
      }}
    >
      <Loaded query={query}>
        {(found) => {
          const schema = found as Schema;
          const nodeSchema = entrySchema(schema.properties?.nodes ?? {});
          if (nodes.length + edges.length > 1) return <SeveralForm nodes={nodes} edges={edges} />;
          if (node) return <NodeForm key={`${nodeKey} ${node.kind}`} node={node} schema={nodeSchema} />;
          if (edge)
            return <EdgeForm key={edgeKey} edge={edge} schema={nodeSchema.properties?.transitions?.items ?? {}} />;
          return <WorkflowForm schema={schema} />;
        }}
      </Loaded>
    </aside>
  );
});
