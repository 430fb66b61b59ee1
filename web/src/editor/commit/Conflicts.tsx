import { Button, Group, SimpleGrid, Stack, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { Conflict, Preview } from "../../api/types";
import { CodeBlock } from "../../ui/CodeBlock";
import { Failure } from "../../ui/Failure";
import { plural } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { useEditor } from "../draft/context";
import classes from "./Commit.module.css";

/** Has a person say, for each place that both the draft and the branch changed, what it shall be. */
export function Conflicts({ preview, onSettled }: { preview: Preview; onSettled: () => Promise<unknown> }) {
  const { session, view } = useEditor();
  const { conflicts, commit, version, branch } = preview;
  const [texts, setTexts] = useState<(string | undefined)[]>(conflicts.map(() => undefined));
  const settle = useMutation({
    // Each stands for whole lines, whether or not its last line break was typed.
    mutationFn: () =>
      session.apply({
        op: "settle",
        commit,
        version,
        texts: texts.map((text = "") => text.replace(/([^\n])$/, "$1\n")),
      }),
    onSettled,
  });
  return (
    <>
      {preview.gone ? (
        <Notice tone="warn">
          <b>Someone has deleted or renamed this file on {branch}.</b> Keeping the draft’s brings it back under this
          name. If it was renamed, make your changes in the new file instead, and discard this draft.
        </Notice>
      ) : (
        <Notice tone="warn">
          <b>{plural(conflicts.length, "conflict")}.</b> Someone changed the same lines on {branch}. Everything else
          merges by itself.
        </Notice>
      )}
      {conflicts.map((conflict, index) => (
        <Choice
          key={conflict.line}
          conflict={conflict}
          branch={branch}
          text={texts[index]}
          onChange={(text) => setTexts(texts.with(index, text))}
        />
      ))}
      <Failure error={settle.error} />
      <Group justify="flex-end" gap={8}>
        <Button onClick={view.closeDialog}>Cancel</Button>
        <Button
          variant="filled"
          disabled={texts.includes(undefined)}
          loading={settle.isPending}
          onClick={() => settle.mutate()}
        >
          Settle and review
        </Button>
      </Group>
    </>
  );
}

interface ChoiceProps {
  conflict: Conflict;
  branch: string;
  text?: string;
  onChange: (text: string) => void;
}

function Choice({ conflict, branch, text, onChange }: ChoiceProps) {
  const sides = {
    ...(conflict.base && { Before: conflict.base }),
    "In the draft": conflict.draft,
    [`On ${branch}`]: conflict.branch,
  };
  const choices = {
    "Keep the draft’s": conflict.draft,
    "Take the branch’s": conflict.branch,
    "Keep both": conflict.draft + conflict.branch,
  };
  return (
    <Stack component="section" aria-label={`Line ${conflict.line}`} gap={10} className={classes.conflict}>
      <b>Line {conflict.line}</b>
      <SimpleGrid cols={{ base: 1, sm: Object.keys(sides).length }} spacing={10}>
        {Object.entries(sides).map(([title, lines]) => (
          <div key={title}>
            <p className="muted">{title}</p>
            <CodeBlock>{lines || "(nothing)"}</CodeBlock>
          </div>
        ))}
      </SimpleGrid>
      <Group gap={6}>
        {Object.entries(choices).map(([label, lines]) => (
          <Button
            key={label}
            variant={lines === text ? "filled" : "default"}
            aria-pressed={lines === text}
            onClick={() => onChange(lines)}
          >
            {label}
          </Button>
        ))}
      </Group>
      {text !== undefined && (
        <Textarea
          label="Result"
          description="You can edit it."
          autosize
          maxRows={14}
          spellCheck={false}
          classNames={{ input: classes.result }}
          value={text}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Stack>
  );
}
