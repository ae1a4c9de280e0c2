import { expect, test } from "vitest";
import type { JobEvent } from "../../src/api/types";
import { outcomeOf } from "../../src/logic/requests";
import { cluster, historyOf, pauseOf, tickLabel, ticks } from "../../src/logic/timeline";

const story = (...steps: [second: number, kind: string, fields?: object][]): JobEvent[] =>
  steps.map(([second, kind, fields], offset) => ({
    offset,
    kind,
    time: new Date(second * 1000).toISOString(),
    ...fields,
  }));
const on = (host: string, cores: number) => ({ placement: [{ host, cores, ranks: [0] }] });
const checkpoint = { checkpoint: { pause_seconds: 0.1 } };
const spans = (list: object[]): string[] =>
  list.map((it) => `${it.host ?? it.state}${it.cores ?? ""} ${it.from / 1000}-${it.to / 1000}`);

test("a move leaves a gap of its pause, and a resize changes the height", () => {
  const moves = [{ from: "a", to: "b", ranks: [0] }];
  const history = historyOf(
    story(
      [0, "submitted"],
      [1, "placed", on("a", 1)],
      [5, "migrated", { ...on("b", 1), moves, pause_seconds: 0.5 }],
      [7, "resized", on("b", 4)],
      [8, "from_a_later_release"],
      [9, "ended", { state: "succeeded" }],
    ),
    60_000,
  );
  expect(spans(history.waits)).toEqual(["pending 0-1"]);
  expect(spans(history.stays)).toEqual(["a1 1-4.5", "b1 5-7", "b4 7-9"]);
  expect(history.hops).toEqual([{ time: 5000, from: "a", to: "b" }]);
  expect(history.marks.map((mark) => mark.kind)).toEqual(["migration", "resize"]);
});

test("suspensions and lost hosts are waits, and a returning host has the job back", () => {
  const history = historyOf(
    story(
      [0, "submitted"],
      [0, "placed", on("a", 2)],
      [2, "interrupted"],
      [3, "resumed"],
      [4, "suspended"],
      [5, "resized", { placement: [] }],
      [6, "resumed"],
      [7, "placed", on("b", 1)],
    ),
    10_000,
  );
  expect(spans(history.stays)).toEqual(["a2 0-2", "a2 3-4", "b1 7-10"]);
  expect(spans(history.waits)).toEqual(["pending 2-3", "suspended 4-6", "pending 6-7"]);
});

test("a job that ends and is resumed has no host in between", () => {
  const history = historyOf(
    story(
      [0, "submitted"],
      [0, "placed", on("a", 2)],
      [2, "ended", { state: "failed" }],
      [5, "resumed"],
      [6, "placed", on("b", 1)],
      [8, "ended", { state: "cancelled" }],
    ),
    10_000,
  );
  expect(spans(history.stays)).toEqual(["a2 0-2", "b1 6-8"]);
  expect(spans(history.waits)).toEqual(["failed 2-5", "pending 5-6"]);
});

test("a job that had to leave its host is pending, and does not return to it when it resumes", () => {
  const history = historyOf(
    story(
      [0, "placed", on("a", 2)],
      [2, "suspended", { state: "pending" }],
      [5, "resumed"],
      [6, "placed", on("b", 1)],
      [7, "ended", { state: "succeeded" }],
      [7, "warning"],
    ),
    10_000,
  );
  expect(spans(history.stays)).toEqual(["a2 0-2", "b1 6-7"]);
  expect(spans(history.waits)).toEqual(["pending 2-6"]);
  expect(history.marks.map((mark) => mark.kind)).toEqual(["eviction"]);
});

test("a resize tells the pause of its move, which leaves one gap, and none that is not known", () => {
  const paused = { ...on("b", 2), pause_seconds: 1 };
  const events = story(
    [0, "placed", on("a", 1)],
    [3, "migrated", { ...paused, moves: [] }],
    [5, "resized", { ...paused, ...on("b", 2) }],
    [6, "resized", on("b", 1)],
  );
  expect(spans(historyOf(events, 7000).stays)).toEqual(["a1 0-2", "b2 3-5", "b2 5-6", "b1 6-7"]);
  expect(events.map(pauseOf)).toEqual([undefined, 1, 1, undefined]);
});

test("a job that the server has suspended has its evidence, and not an older request", () => {
  const events = story([0, "requested"], [0, "resumed"], [2, "warning"], [2, "suspended"]);
  expect(historyOf(events, 0).marks.map((mark) => mark.cause)).toEqual([events[2]]);
});

test("a mark has the request or decision that led to it, and no older one", () => {
  const { marks } = historyOf(
    story(
      [0, "submitted"],
      [1, "requested"],
      [2, "checkpointed", { ...checkpoint, request: 1 }],
      [3, "checkpointed", { ...checkpoint, request: 1 }],
      [4, "planned"],
      [5, "resized"],
      [6, "resized"],
    ),
    0,
  );
  expect(marks.map((mark) => mark.cause?.offset)).toEqual([1, undefined, 4, undefined]);
});

test("crowded marks are led by the one that matters most, and none is lost", () => {
  const { marks } = historyOf(
    story([0, "checkpointed", checkpoint], [1, "interrupted"], [9, "checkpointed", checkpoint]),
    0,
  );
  const clusters = cluster(marks, 2000).map((it) => [it.lead.kind, it.marks.length]);
  expect(clusters).toEqual([
    ["failure", 2],
    ["checkpoint", 1],
  ]);
});

test("ticks are round and few at every scale", () => {
  expect(ticks(0, 100_000, 4).map(tickLabel)).toEqual(["0:00", "0:30", "1:00", "1:30"]);
  expect(ticks(1210, 1320, 3).map(tickLabel)).toEqual(["0:01.25", "0:01.3"]);
  expect(tickLabel(7_260_000)).toBe("2:01:00");
  for (let span = 1; span < 1e12; span *= 7) expect(ticks(0, span, 8).length).toBeLessThan(10);
});

test("a request is settled only by an event that answers it", () => {
  const events = story(
    [0, "resized"],
    [1, "requested"],
    [2, "checkpointed", { request: 0 }],
    [3, "checkpointed", { request: 1 }],
    [4, "ended"],
  );
  expect(outcomeOf("checkpoint", 1, events.slice(0, 3))).toBeUndefined();
  expect(outcomeOf("checkpoint", 1, events)).toEqual({ succeeded: true, event: events[3] });
  expect(outcomeOf("resize", 1, events)).toEqual({ succeeded: false, event: events[4] });
  expect(outcomeOf("cancel", 1, events)).toEqual({ succeeded: true, event: events[4] });
});
