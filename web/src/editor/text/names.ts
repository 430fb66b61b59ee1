import { autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { api, unwrap } from "../../api/client";
import { about, type FileAddress } from "../../api/fileQueries";
import { placeOf } from "../draft/nodePaths";
import type { Path } from "../draft/values";

export interface Place {
  path: Path;
  /** The whole value is an expression, with no braces around it. */
  bare: boolean;
}

const OPEN_BRACES = /\$\{\{(?:(?!\}\}).)*$/;

/** Completes the names in an expression. The server knows which there are. */
export function completeNames(at: FileAddress, placeAt: (context: CompletionContext) => Place) {
  async function source(context: CompletionContext) {
    const { path, bare } = placeAt(context);
    const typed = context.matchBefore(/[A-Za-z_][\w.]*/)?.text ?? "";
    if ((!bare && !context.matchBefore(OPEN_BRACES)) || (!typed && !context.explicit)) return null;
    const after = typed.split(".");
    const begun = after.pop() ?? "";
    const { names: nodeNames, within } = placeOf(path);
    const [node, key] = [nodeNames.join("/"), within[0]];
    const names = await unwrap(
      api.GET("/api/v1/projects/{project}/draft/names", about(at, { node, key, after })),
    ).catch(() => []);
    return {
      from: context.pos - begun.length,
      options: names.map(({ name, type }) => ({ label: name, detail: type })),
      validFor: /^\w*$/,
    };
  }
  return autocompletion({ override: [source], icons: false, interactionDelay: 0 });
}
