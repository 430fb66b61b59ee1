import { Button, Divider } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconArrowBackUp, IconArrowForwardUp, IconCode, IconHierarchy2 } from "@tabler/icons-react";
import { ReactFlowProvider } from "@xyflow/react";
import { useEffect } from "react";
import { IconButton } from "../ui/IconButton";
import { Banners } from "./Banners";
import { useBoard } from "./canvas/Board";
import { Canvas } from "./canvas/Canvas";
import { Palette } from "./canvas/Palette";
import { isDrawn, useDraft, useEditor, useLink, useView } from "./draft/context";
import classes from "./Editor.module.css";
import { Inspector } from "./forms/Inspector";
import { MistakeList, NoticeList } from "./Mistakes";
import { ModeSwitch } from "./ModeSwitch";
import { GoneFile, useIsGone } from "./News";
import { TextPane } from "./text/TextPane";

/** A workflow has a canvas, forms and its text. Any other file, and one of agent-spine, has only the text. */
export function Workbench() {
  const drawn = useDraft(isDrawn);
  const yaml = useView((state) => state.yaml);
  const isGone = useIsGone();
  if (isGone)
    return (
      <>
        <Banners />
        <GoneFile />
      </>
    );
  return (
    <ReactFlowProvider>
      <div className={classes.toolbar}>{drawn ? <DrawingTools /> : <UndoTools />}</div>
      <Banners />
      <div className={classes.columns}>
        <div className={classes.middle}>
          <div className={classes.panes}>
            {drawn && <Canvas />}
            {(yaml || !drawn) && <TextPane />}
          </div>
          <MistakeList />
          <NoticeList />
        </div>
        {drawn && <Inspector />}
      </div>
      <SharedSelection />
    </ReactFlowProvider>
  );
}

function UndoTools() {
  const { session } = useEditor();
  const can = useLink((link) => link.can);
  return (
    <>
      <IconButton
        icon={IconArrowBackUp}
        label="Undo"
        repeats
        disabled={!can.undo}
        onClick={() => session.edit({ op: "undo" })}
      />
      <IconButton
        icon={IconArrowForwardUp}
        label="Redo"
        repeats
        disabled={!can.redo}
        onClick={() => session.edit({ op: "redo" })}
      />
    </>
  );
}

function DrawingTools() {
  const { view } = useEditor();
  const board = useBoard();
  const yaml = useView((state) => state.yaml);
  const toggle = () => view.set({ yaml: !yaml });
  useHotkeys([["y", toggle]]);
  return (
    <>
      <Palette />
      <UndoTools />
      <IconButton icon={IconHierarchy2} label="Lay the graph out" onClick={() => board.arrange()} />
      <Divider orientation="vertical" mx={4} />
      <ModeSwitch />
      <Button
        variant={yaml ? "light" : "default"}
        aria-pressed={yaml}
        leftSection={<IconCode size={14} />}
        onClick={toggle}
      >
        YAML
      </Button>
    </>
  );
}

/** Tells the others what is selected here. */
function SharedSelection() {
  const { session } = useEditor();
  const selection = useView((state) => state.selection);
  useEffect(() => session.share(selection), [session, selection]);
  return null;
}
