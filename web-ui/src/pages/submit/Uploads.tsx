/** The files of a submission: a module with its inputs, or a saved job. */

import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { complain } from "../../components/Toasts";
import { DropZone } from "./DropZone";
import type { Part } from "./draft";
import { fromDrop, type Picked } from "./picked";
import type { Submission } from "./useSubmission";

/** A browser would open a file that misses the zones, and the form would be lost. */
function useStrayDrops(add: (picked: Picked[]) => void): void {
  useLayoutEffect(() => {
    function onDrag(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") fromDrop(event.dataTransfer).then(add, complain);
    }
    const ended = new AbortController();
    addEventListener("dragover", onDrag, { signal: ended.signal });
    addEventListener("drop", onDrag, { signal: ended.signal });
    return () => ended.abort();
  });
}

function zone({ draft, errors, edit }: Submission, part: Part) {
  return {
    picked: draft[part],
    error: errors[part],
    onRemove: (path: string) => edit({ [part]: draft[part].filter((it) => it.path !== path) }),
  };
}

export function ModuleUploads(submission: Submission): VNode {
  const { draft, edit } = submission;
  const withInputs = (more: Picked[]): Picked[] => [
    ...new Map([...draft.input, ...more].map((it) => [it.path, it])).values(),
  ];
  const addInputs = (picked: Picked[]): void => edit({ input: withInputs(picked) });
  /** A module may be dropped together with its inputs. */
  function addModule(picked: Picked[]): void {
    const module = picked.find((it) => it.path.endsWith(".wasm")) ?? picked[0];
    if (module) edit({ module: [module], input: withInputs(picked.filter((it) => it !== module)) });
  }
  useStrayDrops(draft.module.length === 0 ? addModule : addInputs);
  return (
    <>
      <DropZone
        label="Module"
        prompt="Drop a .wasm file"
        onAdd={addModule}
        {...zone(submission, "module")}
      />
      <DropZone
        label="Inputs"
        prompt="Drop files or folders for its work directory"
        takesMany
        onAdd={addInputs}
        {...zone(submission, "input")}
      />
      <StandardInput prompt="Drop a file" {...submission} />
    </>
  );
}

export function CheckpointUploads(submission: Submission): VNode {
  const { edit } = submission;
  /** Either zone takes both, since a folder always has several files. */
  const add = (picked: Picked[]): void =>
    edit(
      picked.length === 1
        ? { checkpoint: picked, checkpoint_file: [] }
        : { checkpoint: [], checkpoint_file: picked },
    );
  useStrayDrops(add);
  return (
    <>
      <p class="hint">
        A job that <code>rove run</code> or a grid has saved goes on here as a new job. Its module,
        arguments, variables and files come from the checkpoint.
      </p>
      <DropZone
        label="Checkpoint folder"
        prompt="Drop the folder"
        takesFolder
        onAdd={add}
        {...zone(submission, "checkpoint_file")}
        onRemove={() => add([])}
      />
      <DropZone
        label="Or its archive"
        prompt="Drop a .tar file from a job's page"
        onAdd={add}
        {...zone(submission, "checkpoint")}
      />
      <StandardInput prompt="Drop a file, if the job was reading a pipe" {...submission} />
    </>
  );
}

function StandardInput({ prompt, ...submission }: Submission & { prompt: string }): VNode {
  return (
    <DropZone
      label="Standard input"
      prompt={prompt}
      onAdd={(picked) => submission.edit({ stdin: picked.slice(0, 1) })}
      {...zone(submission, "stdin")}
    />
  );
}
