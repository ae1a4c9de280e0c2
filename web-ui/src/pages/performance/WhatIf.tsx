import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { SELDOM, useLive, useSettled } from "../../api/live";
import type { Prediction, Report } from "../../api/types";
import { Field } from "../../components/Field";
import { Message } from "../../components/Message";
import { Card } from "../../components/Small";
import { Loading, Notice } from "../../components/States";
import { count, duration, percent, speedChange } from "../../logic/format";
import { partOfRun } from "./moment";
import { ask, queryOf, rate, SETTINGS } from "./question";

export function WhatIf({ id, report }: { id: string; report: Report }): VNode {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const query = queryOf(typed);
  const settled = useSettled(query);
  // A new profile is asked about at once. Sites and links change without one.
  const inputs = [settled, report.seconds, report.finished];
  const live = useLive((signal) => ask(id, settled, signal), inputs, SELDOM);
  const { prediction, refusal } = (!live.error && live.data?.query === query && live.data) || {};
  const failure = live.error ?? refusal;

  const passesMessages = report.rank_count > 1 || report.mpi_calls.length > 0;
  const settings = Object.entries(SETTINGS).filter(([, it]) => passesMessages || !it.isNetwork);
  const [wrongName, wrong] = settings.find(([name]) => name === refusal?.problem.field) ?? [];
  return (
    <Card title="What if">
      <div class="padded what-if">
        <div class="field-grid">
          {settings.map(([name, { label, used, isCount }]) => (
            <Field
              key={name}
              label={label}
              placeholder={prediction && used(prediction.target)}
              inputMode={isCount ? "numeric" : undefined}
              error={name === wrongName ? refusal?.message : undefined}
              value={typed[name] ?? ""}
              onValue={(text) => setTyped((all) => ({ ...all, [name]: text }))}
            />
          ))}
        </div>
        {prediction ? (
          <Answer prediction={prediction} isBehind={!live.isCurrent} />
        ) : wrong ? (
          <p class="effect muted">Change “{wrong.label}” to get a prediction.</p>
        ) : failure ? (
          <Notice tone="bad">{failure.message}</Notice>
        ) : (
          <Loading />
        )}
      </div>
    </Card>
  );
}

function Answer({ prediction, isBehind }: { prediction: Prediction; isBehind: boolean }): VNode {
  const { seconds, baseline_seconds, target, discrepancy } = prediction;
  const link = `${duration(target.latency_seconds)} and ${rate(target.bytes_per_second)} apart`;
  const assumptions = prediction.assumptions.filter((it) => it !== discrepancy);
  return (
    <section class="effect" aria-label="Prediction" aria-busy={isBehind}>
      <strong role="status">{speedChange(prediction.baseline_speedup)}</strong>
      <p class="muted">
        {duration(seconds)} on {count(target.cores, "core")} of {count(target.hosts, "host")}
        {target.hosts > 1 && `, ${link}`}, against {duration(baseline_seconds)} predicted for the
        job's own setting. Parallel efficiency {percent(prediction.parallel_efficiency)}.
      </p>
      <p class="hint">From {partOfRun(prediction.profiled_seconds, prediction.finished)}.</p>
      {discrepancy && <p class="discrepancy">{discrepancy}</p>}
      <details>
        <summary>What it assumes</summary>
        <ul>
          {assumptions.map((assumption) => (
            <li key={assumption}>
              <Message text={assumption} />
            </li>
          ))}
          <li>Not modelled: {prediction.not_modelled.join(" ")}</li>
        </ul>
      </details>
    </section>
  );
}
