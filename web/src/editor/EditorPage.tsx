import { useWindowEvent } from "@mantine/hooks";
import { IconLock } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { useLocation, useNavigate, useParams } from "react-router";
import { type FileAddress, filesQuery } from "../api/fileQueries";
import type { Operation } from "../api/types";
import { NotFoundPage } from "../app/NotFoundPage";
import { editorPath } from "../app/paths";
import { kindOf, nameOf } from "../files/names";
import { History } from "../history/History";
import { useCan } from "../session/useSession";
import { Empty } from "../ui/Empty";
import { Loaded, Loading } from "../ui/Loaded";
import { useTitle } from "../ui/useTitle";
import { useUrlState } from "../ui/useUrlState";
import { Workspace } from "../ui/Workspace";
import { Board, BoardContext } from "./canvas/Board";
import { Dialogs } from "./Dialogs";
import { type Editor, EditorContext, useEditor, View } from "./draft/context";
import { DraftSession } from "./draft/DraftSession";
import { followSelection } from "./draft/followSelection";
import { EditorHeader } from "./EditorHeader";
import { Workbench } from "./Workbench";

export function EditorPage() {
  const { project = "", tab = "draft" } = useParams();
  const [{ file = "" }] = useUrlState();
  // A socket cannot say why it is refused, so a plain request finds out first whether the project is there.
  const files = useQuery(filesQuery(project));
  const allowed = useCan("editor", project);
  useTitle(`Edit ${nameOf(file)}`);
  if (!kindOf(file) || !["draft", "history"].includes(tab)) return <NotFoundPage />;
  if (!allowed)
    return (
      <Empty icon={IconLock} title="Editing takes the editor role">
        An admin of {project} can give it to you.
      </Empty>
    );
  return (
    <Loaded query={files}>
      {() => <Connection key={`${project}/${file}`} project={project} file={file} tab={tab} />}
    </Loaded>
  );
}

function Connection({ project, file, tab }: FileAddress & { tab: string }) {
  const [editor, setEditor] = useState<Editor & { board: Board }>();
  useEffect(() => {
    const opened = { session: new DraftSession({ project, file }), view: new View() };
    followSelection(opened);
    void opened.session
      .until(({ draft }) => !!draft)
      .then(() => {
        // What happened before this tab came is no news to it.
        opened.view.set({ seenEvent: opened.session.state.draft?.event?.id });
        setEditor({ ...opened, board: new Board(opened) });
      });
    return opened.session.open();
  }, [project, file]);
  if (!editor) return <Loading />;
  return (
    <EditorContext value={editor}>
      <BoardContext value={editor.board}>
        <OpenEditor tab={tab} />
      </BoardContext>
    </EditorContext>
  );
}

function OpenEditor({ tab }: { tab: string }) {
  const { project, file } = useEditor().session.at;
  const navigate = useNavigate();
  useErrand();
  useEditorKeys();
  return (
    <Workspace
      header={<EditorHeader />}
      tabs={{ draft: "Draft", history: "History" }}
      tab={tab}
      onTab={(next) => navigate(editorPath(project, file, next === "draft" ? "" : next))}
    >
      {tab === "draft" ? <Workbench /> : <History project={project} file={file} />}
      <Dialogs />
    </Workspace>
  );
}

/** Carries out the copy or restore that led here. It travels in the history's state, so that no link can change a draft. */
function useErrand() {
  const { session, view } = useEditor();
  const { state, pathname, search } = useLocation();
  const navigate = useNavigate();
  const errand: Operation | undefined = state?.errand;
  const done = useRef<Operation>(undefined);
  useEffect(() => {
    if (!errand || done.current === errand) return;
    done.current = errand;
    navigate({ pathname, search }, { replace: true });
    void session.edit(errand).then((reply) => reply && view.set({ dialog: "commit" }));
  }, [errand, session, view, navigate, pathname, search]);
}

/** The keys that work in every part of the editor, fields and text too. */
function useEditorKeys() {
  const { session, view } = useEditor();
  useWindowEvent("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || view.state.dialog) return;
    const key = event.key.toLowerCase();
    const scratch = (event.target as Element).closest("[data-own-undo], .cm-panel, .react-flow__panel input");
    if (key === "s") view.set({ dialog: "commit" });
    else if ((key === "z" || key === "y") && !scratch)
      void session.edit({ op: key === "y" || event.shiftKey ? "redo" : "undo" });
    else return;
    event.preventDefault();
  });
}
