import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../../api/client";
import { ONCE, useLive, useSettled } from "../../api/live";
import type { Prediction, Report } from "../../api/types";
import { Field } from "../../components/Field";
import { Card } from "../../components/Small";
import { Loading, Notice } from "../../components/States";
import { bytes, capitalized, count, duration, percent, speedChange } from "../../logic/format";

const BLANK = { cores: "", ranks: "", hosts: "", speed: "", latency: "", bandwidth: "", site: "" };
type Question = typeof BLANK;

const WHOLE_NUMBERS = ["cores", "ranks", "hosts"];

function errorIn(name: string, text: string): string | undefined {
  if (!text.trim()) return undefined;
  if (WHOLE_NUMBERS.includes(name) && !/^\s*\d{1,9}\s*$/.test(text)) return "write a whole number";
  return name === "speed" && !(Number(text) > 0) ? "write a factor, such as 1.5" : undefined;
}

function predict(id: string, question: Question, signal: AbortSignal): Promise<Prediction> {
  const text = (typed: string): string | undefined => typed.trim() || undefined;
  const number = (typed: string): number | undefined => (text(typed) ? Number(typed) : undefined);
  const query = {
    cores: number(question.cores),
    ranks: number(question.ranks),
    hosts: number(question.hosts),
    speed: number(question.speed),
    latency: text(question.latency),
    bandwidth: text(question.bandwidth),
    site: text(question.site),
  };
  return body(api.GET("/api/v1/jobs/{id}/prediction", { params: { path: { id }, query }, signal }));
}

export function WhatIf({ id, report }: { id: string; report: Report }): VNode {
  const [question, setQuestion] = useState({ ...BLANK, cores: String(report.cores * 2) });
  const asked = useSettled(question);
  const isSound = Object.entries(asked).every(([name, text]) => !errorIn(name, text));
  const answer = useLive(async (it) => (isSound ? predict(id, asked, it) : null), [asked], ONCE);
  const target = answer.data?.target;
  const field = (name: keyof Question, label: string, placeholder?: string | number): VNode => (
    <Field
      label={label}
      placeholder={String(placeholder ?? "")}
      inputMode={WHOLE_NUMBERS.includes(name) ? "numeric" : undefined}
      error={errorIn(name, asked[name])}
      value={question[name]}
      onValue={(text) => setQuestion({ ...question, [name]: text })}
    />
  );
  return (
    <Card title="What if">
      <div class="padded what-if">
        <div class="field-grid">
          {field("cores", "Cores", report.cores)}
          {field("ranks", "Ranks", report.rank_count)}
          {field("hosts", "Hosts", target?.hosts)}
          {field("speed", "CPU speed", "1.0")}
          {report.rank_count > 1 && field("latency", "Latency", "50us")}
          {report.rank_count > 1 && field("bandwidth", "Bandwidth", "1GiB")}
          {field("site", "Site", "any")}
        </div>
        {answer.error ? (
          <Notice tone="bad">{answer.error.message}</Notice>
        ) : answer.data ? (
          <Answer prediction={answer.data} isStale={!answer.isCurrent} />
        ) : (
          isSound && <Loading />
        )}
      </div>
    </Card>
  );
}

function Answer({ prediction, isStale }: { prediction: Prediction; isStale: boolean }): VNode {
  const { seconds, profiled_seconds, target, assumptions, not_modelled } = prediction;
  const link = `${duration(target.latency_seconds)} and ${bytes(target.bytes_per_second)}/s apart`;
  return (
    <section class="effect" aria-label="Prediction" aria-busy={isStale} aria-live="polite">
      <strong>{speedChange(prediction.speedup)}</strong>
      <p class="muted">
        {duration(seconds)} in place of {duration(profiled_seconds)}, on{" "}
        {count(target.cores, "core")} of {count(target.hosts, "host")}
        {target.hosts > 1 && `, ${link}`}. Parallel efficiency{" "}
        {percent(prediction.parallel_efficiency)}.
      </p>
      <details>
        <summary>What it assumes</summary>
        <ul>
          {assumptions.map((assumption) => (
            <li key={assumption}>{capitalized(assumption)}</li>
          ))}
          <li>Not modelled: {not_modelled.join("; ")}</li>
        </ul>
      </details>
    </section>
  );
}
