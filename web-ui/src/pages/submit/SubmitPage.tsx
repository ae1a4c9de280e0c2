import type { ComponentProps, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { api, body } from "../../api/client";
import { SELDOM, useLive } from "../../api/live";
import type { Me } from "../../api/types";
import { Field } from "../../components/Field";
import { HostChoice } from "../../components/HostChoice";
import { Card, Switch } from "../../components/Small";
import { Empty, Notice } from "../../components/States";
import type { TextField } from "../../logic/spec";
import { useTitle } from "../../router";
import { defaultName, SOURCES } from "./draft";
import { Footer } from "./Footer";
import { CheckpointUploads, ModuleUploads } from "./Uploads";
import { type Editor, useDraft } from "./useDraft";
import { useSubmission } from "./useSubmission";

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
  const editor = useDraft();
  const submission = useSubmission(editor);
  const { draft, errors, refusals, edit } = editor;
  const isBusy = submission.progress !== undefined;
  const obstacle = isBusy ? "an upload is under way" : undefined;
  const uploads: Editor = { ...editor, add: (picked, aim) => editor.add(picked, aim, obstacle) };
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const first = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    first?.focus({ preventScroll: true });
    // At the window's edge, the footer would cover its message.
    first?.scrollIntoView({ block: "center" });
  }, [refusals, isBusy]);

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
  const isNew = draft.source === "Module";
  const saved = isNew ? {} : { placeholder: "as saved" };
  const sources = (
    <Switch
      label="Start from"
      options={SOURCES}
      value={draft.source}
      onValue={(source) => edit({ source })}
    />
  );

  function onSubmit(event: Event): void {
    event.preventDefault();
    submission.submit();
  }

  return (
    <form ref={form} class="submit" onSubmit={onSubmit}>
      <div class="page-head">
        <h1>Submit a job</h1>
      </div>
      <fieldset class="columns" disabled={isBusy}>
        <Card title="Program" aside={sources}>
          <div class="padded stack">
            {isNew ? <ModuleUploads {...uploads} /> : <CheckpointUploads {...uploads} />}
            {isNew && field("args", "Arguments", { isCode: true, hint: "Quote as in a shell" })}
            {isNew &&
              field("env", "Environment", {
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
              {field("ranks", "Ranks", {
                ...numeric,
                placeholder: "1",
                hint: isNew ? "MPI" : "Elastic MPI programs only",
                ...saved,
              })}
              {isNew &&
                field("threads", "Threads", {
                  ...numeric,
                  placeholder: "auto",
                  hint: "OpenMP, in each rank",
                })}
            </div>
            {isNew && (
              <label class="check">
                <input
                  type="checkbox"
                  checked={draft.elastic}
                  onChange={() => edit({ elastic: !draft.elastic })}
                />
                <span>
                  Elastic{" "}
                  <small>OpenMP teams follow the cores, so sums may round differently</small>
                </span>
              </label>
            )}
            <StartingHosts {...editor} />
          </div>
        </Card>
        <Card title="Options">
          <div class="padded field-grid">
            {field("name", "Name", {
              placeholder: defaultName(draft),
              ...saved,
            })}
            {field("priority", "Priority", { placeholder: "0" })}
            {isNew && field("array", "Array", { hint: "Such as 0-99%8" })}
            {field("memory", "Memory", { hint: "A rank's, such as 2G", ...saved })}
            {field("time", "Time limit", { hint: "Such as 1h30m", ...saved })}
            {field("every", "Checkpoint every", { placeholder: "5m", ...saved })}
          </div>
        </Card>
      </fieldset>
      <Footer {...submission} subject={draft.source.toLowerCase()} isReading={editor.isReading} />
    </form>
  );
}

function StartingHosts({ draft, edit }: Editor): VNode | null {
  const hosts = useLive((signal) => body(api.GET("/api/v1/hosts", { signal })), [], SELDOM).data;
  if (!hosts) return null;
  if (hosts.length === 0) {
    return <Notice tone="warn">No host has joined yet. The job will wait for one.</Notice>;
  }
  return (
    <HostChoice
      legend="Start on (anywhere, if none is chosen)"
      hosts={hosts}
      chosen={draft.host}
      onChosen={(host) => edit({ host })}
    />
  );
}
