/** Migrating and resizing, each with the server's dry run of what has been chosen so far. */

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body, Refusal } from "../../api/client";
import { SELDOM, useLive, useSettled } from "../../api/live";
import type { Job, Preview, Share } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Field } from "../../components/Field";
import { HostChoice } from "../../components/HostChoice";
import { Icon } from "../../components/Icon";
import { Message } from "../../components/Message";
import { Loaded, Notice } from "../../components/States";
import { capitalized, count, duration, speedChange } from "../../logic/format";
import { compareNames } from "../../logic/order";
import type { Asked } from "./Asking";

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

type Answer = { preview: Preview } | { refusal: string } | { failure: string };

/** The dry run of exactly this change, once it has come. It is asked again as the job changes. */
function useDryRun(job: Job, change?: Change): Answer | undefined {
  const settled = useSettled(change, 150);
  const { data, error, isCurrent } = useLive(
    async (signal) => settled && { change: settled, answer: await dryRun(job.id, settled, signal) },
    [settled, job.events],
    SELDOM,
  );
  if (error && isCurrent) return { failure: error.message };
  return JSON.stringify(data?.change) === JSON.stringify(change) ? data?.answer : undefined;
}

async function dryRun(id: string, change: Change, signal: AbortSignal): Promise<Answer> {
  try {
    return { preview: (await post(id, change, true, signal)) as Preview };
  } catch (error) {
    const isRefusal = error instanceof Refusal && (error.problem.status ?? 500) < 500;
    if (isRefusal) return { refusal: error.message };
    throw error;
  }
}

const PROMPTS = {
  migrate: "Choose a host to see what the move would do.",
  resize: "Type a number to see what the change would do.",
};

/** `change` is absent until the choice is whole. */
function ChangeDialog(
  props: Props & { kind: Change["kind"]; change?: Change; children: ComponentChildren },
): VNode {
  const { job, kind, change } = props;
  const isAllowed = job.requests.includes(kind);
  const answer = useDryRun(job, isAllowed ? change : undefined);

  async function confirm(): Promise<void> {
    const accepted = change && (await post(job.id, change, false));
    if (accepted && "request" in accepted) props.onAsked({ kind, request: accepted.request });
  }
  function effect(): VNode {
    if (!change) return <p class="effect muted">{PROMPTS[kind]}</p>;
    if (!answer) return <p class="effect muted">Working out what it would do…</p>;
    if ("preview" in answer) return <Effect job={job} preview={answer.preview} />;
    return "refusal" in answer ? (
      <Notice tone="bad" title="Not possible.">
        {answer.refusal}
      </Notice>
    ) : (
      <Notice tone="warn" title="No preview.">
        {answer.failure}
      </Notice>
    );
  }
  return (
    <Dialog
      title={`${capitalized(kind)} this job`}
      action={capitalized(kind)}
      isIncomplete={!change || (answer && "refusal" in answer)}
      obstacle={
        isAllowed ? undefined : `The job has changed meanwhile: its state is now ${job.state}.`
      }
      onConfirm={confirm}
      onClose={props.onClose}
    >
      {props.children}
      {isAllowed && effect()}
    </Dialog>
  );
}

export function MigrateDialog(props: Props): VNode {
  const hosts = useLive((signal) => body(api.GET("/api/v1/hosts", { signal })), []);
  const [to, setTo] = useState<string[]>([]);
  const change: Change | undefined = to.length > 0 ? { kind: "migrate", to } : undefined;
  // Only ranks can be spread.
  const isOneHost = props.job.ranks === 1;
  return (
    <ChangeDialog {...props} kind="migrate" change={change}>
      <Loaded live={hosts}>
        {(all) => (
          <HostChoice
            legend={isOneHost ? "To host" : "To hosts, all in one site"}
            hosts={all.toSorted((a, b) => compareNames(a.name, b.name))}
            current={props.job.hosts}
            chosen={to}
            onChosen={(names) => setTo(isOneHost ? names.slice(-1) : names)}
          />
        )}
      </Loaded>
    </ChangeDialog>
  );
}

export function ResizeDialog(props: Props): VNode {
  const { job } = props;
  const [text, setText] = useState({ cores: "", ranks: "" });
  const isBad = (typed: string): boolean => !/^\s*([1-9]\d{0,8})?\s*$/.test(typed);
  const [cores, ranks] = [Number(text.cores) || undefined, Number(text.ranks) || undefined];
  const isWhole = (cores || ranks) && !isBad(text.cores) && !isBad(text.ranks);
  const change: Change | undefined = isWhole ? { kind: "resize", cores, ranks } : undefined;
  const canAdapt = job.malleable && job.hosts.length > 0;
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
    <ChangeDialog {...props} kind="resize" change={change}>
      <div class="field-grid">
        {field("cores", "For the whole job")}
        {(canAdapt || text.ranks !== "") && field("ranks", "Its program uses Elastic MPI")}
      </div>
    </ChangeDialog>
  );
}

function Effect({ job, preview }: { job: Job; preview: Preview }): VNode {
  return (
    <section class="effect" aria-label="Predicted effect" aria-live="polite">
      {preview.placement.length > 0 ? (
        <EffectOnHosts preview={preview} ranksNow={job.ranks} />
      ) : (
        <p>{capitalized(preview.reason)}.</p>
      )}
      {preview.obstacle && (
        <p class="muted">
          <Message text={preview.obstacle} />.
        </p>
      )}
    </section>
  );
}

function EffectOnHosts({ preview, ranksNow }: { preview: Preview; ranksNow: number }): VNode {
  const { before, placement, ranks, move_seconds, effect } = preview;
  const showsRanks = Math.max(ranks, ranksNow) > 1;
  return (
    <>
      {effect && <strong>{speedChange(effect.speedup)}</strong>}
      <div class="effect-move">
        <Shares shares={before} showsRanks={showsRanks} />
        <Icon name="migrate" />
        <Shares shares={placement} showsRanks={showsRanks} />
      </div>
      <p class="muted">
        {ranks !== ranksNow && `It would have ${count(ranks, "rank")} instead of ${ranksNow}. `}
        {move_seconds > 0
          ? `The change goes by a checkpoint, and should take about ${duration(move_seconds)}.`
          : "The change needs no checkpoint."}
        {!effect && " Its speed can be predicted once the job has a profile."}
      </p>
      {effect?.assumptions.map((assumption) => (
        <p key={assumption} class="hint">
          <Message text={assumption} />
        </p>
      ))}
    </>
  );
}

function Shares({ shares, showsRanks }: { shares: Share[]; showsRanks: boolean }): VNode {
  return (
    <span class="tags">
      {shares.map(({ host, cores, ranks }) => (
        <span key={host} class="tag">
          <span title={host}>{host}</span>
          <span>
            {` · ${count(cores, "core")}`}
            {showsRanks && ` · ${count(ranks.length, "rank")}`}
          </span>
        </span>
      ))}
    </span>
  );
}
