import type { VNode } from "preact";
import { Card, Stat } from "../../components/Small";
import { count, dayAndClock, ranks } from "../../logic/format";
import { joinWords } from "../../logic/spec";
import type { Story } from "./JobPage";

export function Details({ job }: Story): VNode {
  const { spec } = job;
  const variables = Object.entries(spec.env ?? {}).map(([name, value]) => `${name}=${value}`);
  const asked = {
    Arguments: spec.args?.length ? <code>{joinWords(spec.args)}</code> : undefined,
    Environment: variables.length > 0 ? <code>{variables.join("\n")}</code> : undefined,
    Ranks: spec.ranks,
    "Threads a rank": spec.threads,
    Cores: spec.cores,
    Elastic: spec.elastic ? "Yes" : "No",
    "Memory a rank": spec.memory,
    "Time limit": spec.time,
    "Checkpoint every": spec.every,
    "Start on": [spec.host ?? []].flat().join(", ") || undefined,
    Priority: spec.priority,
  };
  const run = {
    Submitted: dayAndClock(job.submitted),
    Started: job.started && dayAndClock(job.started),
    Ended: job.ended && dayAndClock(job.ended),
    Attempt: job.attempt,
    ...Object.fromEntries(
      job.placement.map((it) => [
        `On ${it.host}`,
        `${count(it.cores, "core")}, ${ranks(it.ranks)}`,
      ]),
    ),
  };
  const list = (facts: object): VNode => (
    <dl class="facts padded">
      {Object.entries(facts)
        .filter(([, value]) => value != null)
        .map(([label, value]) => (
          <Stat key={label} label={label}>
            {value}
          </Stat>
        ))}
    </dl>
  );
  return (
    <div class="columns">
      <Card title="As submitted">{list(asked)}</Card>
      <Card title="This run">{list(run)}</Card>
    </div>
  );
}
