import type { VNode } from "preact";
import { Card, Stat } from "../../components/Small";
import { count, dayAndClock, ranks } from "../../logic/format";
import { maySeeVariables } from "../../logic/requests";
import { joinWords } from "../../logic/spec";
import type { TabProps } from "./JobPage";

export function Details({ me, job }: TabProps): VNode {
  const { spec } = job;
  const variables = Object.entries(spec.env ?? {}).map(([name, value]) => `${name}=${value}`);
  const environment = variables.length > 0 ? <code>{variables.join("\n")}</code> : undefined;
  const asked = {
    Arguments: spec.args?.length ? <code>{joinWords(spec.args)}</code> : undefined,
    Environment: maySeeVariables(me) ? environment : <span class="muted">Hidden from viewers</span>,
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
    "Named hosts": job.pinned_hosts.join(", ") || undefined,
    "Resized to": job.resized_cores && count(job.resized_cores, "core"),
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
      <Card title="Settings">{list(asked)}</Card>
      <Card title="This run">{list(run)}</Card>
    </div>
  );
}
