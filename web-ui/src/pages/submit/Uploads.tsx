/** The files of a submission: a module with its inputs, or a saved job. */

import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Notice } from "../../components/States";
import { DropZone, hasFiles } from "./DropZone";
import { clashes, type Part } from "./draft";
import { fromDrop, type Picked, quoted } from "./picked";
import type { Editor } from "./useDraft";

/** A browser would open a file that misses the zones, and the form would be lost. */
function useStrayDrops(add: Editor["add"]): void {
  useLayoutEffect(() => {
    function onDrag(event: DragEvent): void {
      if (!hasFiles(event)) return;
      event.preventDefault();
      if (event.type === "drop") add(fromDrop(event.dataTransfer));
    }
    const ended = new AbortController();
    addEventListener("dragover", onDrag, { signal: ended.signal });
    addEventListener("drop", onDrag, { signal: ended.signal });
    return () => ended.abort();
  });
}

function zone({ draft, errors, remarks, edit, add }: Editor, part: Part) {
  return {
    picked: draft[part],
    error: errors[part] ?? clashes(draft)[part],
    remark: remarks[part],
    onAdd: (picked: Promise<Picked[]>) => add(picked, part),
    onRemove: (picked: Picked) => edit({ [part]: draft[part].filter((it) => it !== picked) }),
  };
}

export function ModuleUploads(editor: Editor): VNode {
  useStrayDrops(editor.add);
  return (
    <>
      <DropZone label="Module" prompt="Drop a .wasm file" {...zone(editor, "module")} />
      <DropZone
        label="Inputs"
        prompt="Drop files or folders"
        takesMany
        folderLabel="Input folder"
        {...zone(editor, "inputs")}
      />
      <Omissions folders={editor.draft.inputs.filter((it) => !it.file)} />
      <DropZone label="Standard input" prompt="Drop a file" {...zone(editor, "stdin")} />
    </>
  );
}

/** A browser gives no sign of most of what it leaves out, so every folder gets this notice. */
function Omissions({ folders }: { folders: Picked[] }): VNode | null {
  if (folders.length === 0) return null;
  const unreadable = folders.flatMap((it) => it.unreadable);
  const unnamed = [...new Set(unreadable.filter((path) => path.endsWith("/")))];
  const closed = unreadable.filter((path) => !path.endsWith("/"));
  const chosen = folders.filter((it) => !it.entry).map((it) => `${it.name}/`);
  const sentences = [
    closed.length > 0 && `The browser cannot read ${quoted(closed)}, so the job will lack that.`,
    unnamed.length > 0 && `The job will lack a name in ${quoted(unnamed)} that is not UTF-8.`,
    "A browser cannot upload the symbolic links in a folder. If there are any, use `rove submit`.",
    chosen.length > 0 &&
      `In ${quoted(chosen)} it also misses empty folders, and may miss a folder that a link leads to: drop it instead of choosing it to keep those.`,
  ];
  const tone = unreadable.length > 0 ? "bad" : "info";
  return <Notice tone={tone}>{sentences.filter(Boolean).join(" ")}</Notice>;
}

export function CheckpointUploads(editor: Editor): VNode {
  useStrayDrops(editor.add);
  return (
    <>
      <p class="hint">
        A job that <code>rove run</code> or a grid has saved goes on here as a new job. Its module,
        arguments, variables and files come from the checkpoint.
      </p>
      <DropZone
        label="Saved job"
        prompt="Drop its folder or .tar file"
        folderLabel="Checkpoint folder"
        {...zone(editor, "checkpoint")}
      />
      <DropZone
        label="Standard input"
        prompt="Drop a file, if the job was reading a pipe"
        {...zone(editor, "stdin")}
      />
    </>
  );
}
