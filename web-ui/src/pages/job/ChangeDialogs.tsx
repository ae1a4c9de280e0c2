/** Migrating and resizing, each with the server's dry run of what has been chosen so far. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../../api/client";
import { type Live, SELDOM, useLive, useSettled } from "../../api/live";
import type { Job, Preview, Share } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Field } from "../../components/Field";
import { HostChoice } from "../../components/HostChoice";
import { Icon } from "../../components/Icon";
import { Loaded, Notice } from "../../components/States";
import { capitalized, count, duration, speedChange } from "../../logic/format";
import type { Asked } from "./Actions";

interface Props {
  job: Job;
  onAsked: (asked: Asked) => void;
  onClose: () => void;
}

type Change =
  { kind: "migrate"; to: string[] } | { kind: "resize"; cores?: number; ranks?: number };

function post(id: string, change: Change, dry_run: boolean, signal?: AbortSignal) {
  const options = { params: { path: { id }, query: { dry_run } }, signal };
  if (change.kind === "migrate") {
    return body(api.POST("/api/v1/jobs/{id}/migrate", { ...options, body: { to: change.to } }));
  }
  const { cores, ranks } = change;
  return body(api.POST("/api/v1/jobs/{id}/resize", { ...options, body: { cores, ranks } }));
}

async function confirm({ job, onAsked }: Props, change?: Change): Promise<void> {
  const answer = change && (await post(job.id, change, false));
  if (answer && "request" in answer) onAsked({ kind: change.kind, request: answer.request });
}

/** Null while there is nothing to ask. */
function usePreview(id: string, change?: Change): Live<Preview | null> {
  const settled = useSettled(change, 150);
  const preview = useLive(
    async (signal) => {
      const answer = settled && (await post(id, settled, true, signal));
      return answer && !("request" in answer) ? answer : null;
    },
    [settled],
    SELDOM,
  );
  const isSettled = JSON.stringify(settled) === JSON.stringify(change);
  return { ...preview, isCurrent: preview.isCurrent && isSettled };
}

export function MigrateDialog(props: Props): VNode {
  const hosts = useLive((signal) => body(api.GET("/api/v1/hosts", { signal })), []);
  const [to, setTo] = useState<string[]>([]);
  const change: Change | undefined = to.length > 0 ? { kind: "migrate", to } : undefined;
  const preview = usePreview(props.job.id, change);
  // Only ranks can be spread.
  const isOneHost = props.job.ranks === 1;
  return (
    <Dialog
      title="Migrate this job"
      action="Migrate"
      isIncomplete={!change || (preview.isCurrent && preview.error !== undefined)}
      onConfirm={() => confirm(props, change)}
      onClose={props.onClose}
    >
      <Loaded live={hosts}>
        {(all) => (
          <HostChoice
            legend={isOneHost ? "To host" : "To hosts, all in one site"}
            hosts={all}
            current={props.job.hosts}
            chosen={to}
            onChosen={(names) => setTo(isOneHost ? names.slice(-1) : names)}
          />
        )}
      </Loaded>
      <Effect preview={preview} prompt="Choose a host to see what the move would do." />
    </Dialog>
  );
}

export function ResizeDialog(props: Props): VNode {
  const { job } = props;
  const [text, setText] = useState({ cores: "", ranks: "" });
  const isBad = (typed: string): boolean => !/^\s*([1-9]\d{0,8})?\s*$/.test(typed);
  const [cores, ranks] = [Number(text.cores) || undefined, Number(text.ranks) || undefined];
  const isWhole = (cores || ranks) && !isBad(text.cores) && !isBad(text.ranks);
  const change: Change | undefined = isWhole ? { kind: "resize", cores, ranks } : undefined;
  const preview = usePreview(job.id, change);
  const field = (name: "cores" | "ranks", hint: string): VNode => (
    <Field
      label={capitalized(name)}
      inputMode="numeric"
      placeholder={job[name] > 0 ? `${job[name]} now` : undefined}
      hint={hint}
      error={isBad(text[name]) ? "write a whole number, from 1" : undefined}
      value={text[name]}
      onValue={(typed) => setText({ ...text, [name]: typed })}
    />
  );
  return (
    <Dialog
      title="Resize this job"
      action="Resize"
      isIncomplete={!change || (preview.isCurrent && preview.error !== undefined)}
      onConfirm={() => confirm(props, change)}
      onClose={props.onClose}
    >
      <div class="field-grid">
        {field("cores", "For the whole job")}
        {field("ranks", "Elastic MPI programs only")}
      </div>
      <Effect preview={preview} prompt="Type a number to see what the change would do." />
    </Dialog>
  );
}

function Effect({ preview, prompt }: { preview: Live<Preview | null>; prompt: string }): VNode {
  if (preview.isCurrent && preview.error) {
    return (
      <Notice tone="bad" title="Not possible.">
        {preview.error.message}
      </Notice>
    );
  }
  if (!preview.data || preview.error) return <p class="effect muted">{prompt}</p>;
  const { before, placement, move_seconds, reason, effect } = preview.data;
  return (
    <section class="effect" aria-label="Predicted effect" aria-busy={!preview.isCurrent}>
      {effect && <strong>{speedChange(effect.speedup)}</strong>}
      {placement.length > 0 && (
        <div class="effect-move">
          <Shares shares={before} />
          <Icon name="migrate" />
          <Shares shares={placement} />
        </div>
      )}
      <p class="muted">
        {placement.length === 0 && `${capitalized(reason)}. `}
        {move_seconds > 0
          ? `The change should take about ${duration(move_seconds)}.`
          : "The change needs no checkpoint."}
        {!effect && " Its speed can be predicted once the job has a profile."}
      </p>
      {effect?.assumptions.map((assumption) => (
        <p key={assumption} class="hint">
          {capitalized(assumption)}
        </p>
      ))}
    </section>
  );
}

function Shares({ shares }: { shares: Share[] }): VNode {
  return (
    <span class="tags">
      {shares.map((share) => (
        <span key={share.host} class="tag">
          {share.host} · {count(share.cores, "core")}
        </span>
      ))}
    </span>
  );
}
