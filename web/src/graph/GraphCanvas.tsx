import { Background, ReactFlow, ReactFlowProvider } from "@xyflow/react";
import { type KeyboardEvent, memo, useMemo, useState } from "react";
import type { Graph, Positions } from "../api/types";
import { NodeFinder, ZoomTools } from "./CanvasTools";
import { focusCard, sharedProps, useDetail, zoomKeys } from "./canvas";
import { EdgeLine } from "./EdgeLine";
import { type Marks, type Progress, useCards, useRoutedEdges } from "./elements";
import classes from "./GraphCanvas.module.css";
import { arrows, neighbour } from "./geometry";
import { layOut } from "./layout";
import { layOutByHand } from "./layoutByHand";
import { NodeCard } from "./NodeCard";
import { useCamera } from "./useCamera";

interface Props {
  graph: Graph;
  /** Where people have put the nodes. */
  positions?: Positions;
  progress?: Progress;
  /** What a change did, if the graph is that of a change. */
  marks?: Marks;
  /** The node to keep in view when the graph is too large to show whole. */
  subject?: string;
  opened?: string;
  onOpen?: (node: string | undefined) => void;
}

const nodeTypes = { card: NodeCard };
const edgeTypes = { routed: EdgeLine };
const FINDER_FROM_NODES = 16;

/** Draws a workflow's graph and, given one, the progress of a run through it. */
export const GraphCanvas = memo(function GraphCanvas(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
});

function Canvas({ graph, positions, progress, marks, subject, opened, onOpen }: Props) {
  const layout = useMemo(() => layOutByHand(graph, positions ?? {}, layOut(graph)), [graph, positions]);
  const camera = useCamera(layout, subject, opened);
  // The graph is one stop for the Tab key, and the arrows move within it.
  const [cursor, setCursor] = useState<string>();
  const nodes = useCards(
    graph,
    layout,
    progress?.nodes,
    marks?.nodes,
    opened,
    opened ?? cursor ?? subject ?? graph.nodes[0]?.id,
  );
  const edges = useRoutedEdges(graph, layout, progress?.edges, marks?.edges);
  const { large, far } = useDetail(graph);

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    const from = layout.boxes.get((event.target as HTMLElement).dataset.node ?? "");
    if (!from || event.ctrlKey || event.metaKey || event.altKey) return;
    zoomKeys(camera)[event.key]?.();
    const direction = arrows[event.key];
    const next = direction && neighbour(layout.boxes, from, direction);
    if (!next) return;
    event.preventDefault();
    setCursor(next);
    camera.release();
    camera.reveal(next);
    focusCard(event.currentTarget, next);
  }

  return (
    <div className={classes.canvas} data-far={far} data-large={large}>
      <ReactFlow
        aria-label="Graph. The arrow keys move between its nodes."
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        {...sharedProps}
        nodesDraggable={false}
        elementsSelectable={false}
        onlyRenderVisibleElements={large}
        onKeyDown={onKeyDown}
        onMove={(event) => event && camera.release()}
        onNodeClick={(_, { id }) => {
          setCursor(id);
          onOpen?.(id);
        }}
        onPaneClick={() => onOpen?.(undefined)}
      >
        {!far && <Background gap={20} color="var(--line-strong)" />}
        {onOpen && graph.nodes.length >= FINDER_FROM_NODES && <NodeFinder graph={graph} onFind={onOpen} />}
        <ZoomTools camera={camera} />
      </ReactFlow>
    </div>
  );
}
