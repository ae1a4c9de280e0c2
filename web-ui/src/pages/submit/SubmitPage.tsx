import type { ComponentProps, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { api, body } from "../../api/client";
import { SELDOM, useLive } from "../../api/live";
import type { Me } from "../../api/types";
import { Field } from "../../components/Field";
import { HostChoice } from "../../components/HostChoice";
import { Card, Meter } from "../../components/Small";
import { Empty, Notice } from "../../components/States";
import { complain } from "../../components/Toasts";
import { bytes, capitalized } from "../../logic/format";
import type { TextField } from "../../logic/spec";
import { useTitle } from "../../router";
import { DropZone } from "./DropZone";
import { fromDrop, type Picked } from "./picked";
import { type Submission, useSubmission } from "./useSubmission";

export function SubmitPage({ me }: { me: Me }): VNode {
  useTitle("Submit a job");
  if (me.role === "viewer") {
    return (
      <Empty icon="upload" title="This token can only watch">
        <p>To submit jobs, ask the server's admin for a user's token, and sign in with it.</p>
      </Empty>
    );
  }
  return <Form />;
}

function Form(): VNode {
  const submission = useSubmission();
  const { draft, errors, refusals, progress, edit } = submission;
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [refusals]);

  type Looks = Partial<ComponentProps<typeof Field>>;
  const field = (name: TextField, label: string, looks: Looks): VNode => (
    <Field
      label={label}
      value={draft[name]}
      error={errors[name]}
      onValue={(text) => edit({ [name]: text })}
      {...looks}
    />
  );
  const numeric = { inputMode: "numeric" } as const;

  function onSubmit(event: Event): void {
    event.preventDefault();
    void submission.submit();
  }

  return (
    <form ref={form} class="submit" onSubmit={onSubmit}>
      <div class="page-head">
        <h1>Submit a job</h1>
      </div>
      <fieldset class="columns" disabled={progress !== undefined}>
        <Card title="Program">
          <div class="padded stack">
            <Uploads {...submission} />
            {field("args", "Arguments", { isCode: true, hint: "Quote as in a shell" })}
            {field("env", "Environment", {
              isCode: true,
              isLong: true,
              hint: "NAME=VALUE, one a line",
            })}
          </div>
        </Card>
        <Card title="Shape">
          <div class="padded stack">
            <div class="field-grid">
              {field("cores", "Cores", { placeholder: "auto", hint: "4, or a range: 2..8" })}
              {field("ranks", "Ranks", { ...numeric, placeholder: "1", hint: "MPI" })}
              {field("threads", "Threads", {
                ...numeric,
                placeholder: "auto",
                hint: "OpenMP, in each rank",
              })}
            </div>
            <label class="check">
              <input
                type="checkbox"
                checked={draft.elastic}
                onChange={() => edit({ elastic: !draft.elastic })}
              />
              <span>
                Elastic <small>OpenMP teams follow the cores, so sums may round differently</small>
              </span>
            </label>
            <StartingHosts {...submission} />
          </div>
        </Card>
        <Card title="Options">
          <div class="padded field-grid">
            {field("name", "Name", { placeholder: draft.module[0]?.path.replace(/\.\w+$/, "") })}
            {field("priority", "Priority", { placeholder: "0" })}
            {field("array", "Array", { hint: "Such as 0-99%8" })}
            {field("memory", "Memory", { hint: "A rank's, such as 2G" })}
            {field("time", "Time limit", { hint: "Such as 1h30m" })}
            {field("every", "Checkpoint every", { placeholder: "5m" })}
          </div>
        </Card>
      </fieldset>
      {errors.form && <Notice tone="bad">{errors.form}</Notice>}
      <footer>
        {progress ? (
          <Uploading {...progress} onStop={submission.stop} />
        ) : (
          <button type="submit" class="button primary">
            Submit
          </button>
        )}
      </footer>
    </form>
  );
}

function Uploads({ draft, errors, edit }: Submission): VNode {
  const withInputs = (more: Picked[]): Picked[] => [
    ...new Map([...draft.input, ...more].map((it) => [it.path, it])).values(),
  ];
  const addInputs = (picked: Picked[]): void => edit({ input: withInputs(picked) });
  /** A module may be dropped together with its inputs. */
  function addModule(picked: Picked[]): void {
    const module = picked.find((it) => it.path.endsWith(".wasm")) ?? picked[0];
    if (module) edit({ module: [module], input: withInputs(picked.filter((it) => it !== module)) });
  }
  // A browser would open a file that misses the zones, and the form would be lost.
  useLayoutEffect(() => {
    function onDrag(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      const add = draft.module.length === 0 ? addModule : addInputs;
      if (event.type === "drop") fromDrop(event.dataTransfer).then(add, complain);
    }
    const ended = new AbortController();
    addEventListener("dragover", onDrag, { signal: ended.signal });
    addEventListener("drop", onDrag, { signal: ended.signal });
    return () => ended.abort();
  });
  const zone = (part: "module" | "input" | "stdin") => ({
    picked: draft[part],
    error: errors[part],
    onRemove: (path: string) => edit({ [part]: draft[part].filter((it) => it.path !== path) }),
  });
  return (
    <>
      <DropZone label="Module" prompt="Drop a .wasm file" onAdd={addModule} {...zone("module")} />
      <DropZone
        label="Inputs"
        prompt="Drop files or folders for its work directory"
        takesMany
        onAdd={addInputs}
        {...zone("input")}
      />
      <DropZone
        label="Standard input"
        prompt="Drop a file"
        onAdd={(picked) => edit({ stdin: picked.slice(0, 1) })}
        {...zone("stdin")}
      />
    </>
  );
}

function StartingHosts({ draft, errors, edit }: Submission): VNode | null {
  const hosts = useLive((signal) => body(api.GET("/api/v1/hosts", { signal })), [], SELDOM).data;
  if (!hosts) return null;
  if (hosts.length === 0) {
    return <Notice tone="warn">No host has joined yet. The job will wait for one.</Notice>;
  }
  return (
    <div class="field">
      <HostChoice
        legend="Start on (anywhere, if none is chosen)"
        hosts={hosts}
        chosen={draft.host}
        onChosen={(host) => edit({ host })}
      />
      {errors.host && <p class="field-error">{capitalized(errors.host)}</p>}
    </div>
  );
}

function Uploading(props: { sent: number; total: number; onStop: () => void }): VNode {
  const { sent, total, onStop } = props;
  return (
    <>
      <Meter fraction={total > 0 ? sent / total : 0} label="Upload" />
      <span>
        {total > 0 && sent === total
          ? "Checking the module…"
          : `Uploading ${bytes(sent)} of ${bytes(total)}`}
      </span>
      <button type="button" class="button" onClick={onStop}>
        Stop
      </button>
    </>
  );
}
