import { Select } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconFocusCentered, IconMinus, IconPlus, IconSearch } from "@tabler/icons-react";
import { Panel } from "@xyflow/react";
import { memo, useRef } from "react";
import type { Graph } from "../api/types";
import { IconButton } from "../ui/IconButton";
import classes from "./GraphCanvas.module.css";
import type { Camera } from "./useCamera";

export const ZoomTools = memo(function ZoomTools({ camera }: { camera: Camera }) {
  return (
    <Panel position="bottom-left" className={classes.tools}>
      <IconButton icon={IconPlus} label="Zoom in" repeats onClick={camera.zoomIn} />
      <IconButton icon={IconMinus} label="Zoom out" repeats onClick={camera.zoomOut} />
      <IconButton icon={IconFocusCentered} label="Fit the whole graph" onClick={camera.fit} />
    </Panel>
  );
});

export const NodeFinder = memo(function NodeFinder({
  graph,
  onFind,
}: {
  graph: Graph;
  onFind: (node: string) => void;
}) {
  const input = useRef<HTMLInputElement>(null);
  useHotkeys([["/", () => input.current?.focus()]]);
  return (
    <Panel position="top-left">
      <Select
        ref={input}
        searchable
        selectFirstOptionOnChange
        size="xs"
        w={180}
        limit={30}
        aria-label="Find a node"
        placeholder="Find a node"
        nothingFoundMessage="No such node"
        leftSection={<IconSearch size={14} />}
        data={graph.nodes.map((node) => node.id)}
        value={null}
        onChange={(id) => id && onFind(id)}
      />
    </Panel>
  );
});
