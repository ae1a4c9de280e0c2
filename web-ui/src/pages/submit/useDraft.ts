/** The form's content, with what is said under its fields. */

import { useRef, useState } from "preact/hooks";
import { asError } from "../../api/client";
import type { FieldErrors } from "../../logic/spec";
import { type Draft, EMPTY_DRAFT, type Part } from "./draft";
import type { Picked } from "./picked";
import { Misplaced, type Placement, place } from "./placing";

export interface Editor {
  draft: Draft;
  errors: FieldErrors;
  remarks: Placement["remarks"];
  /** Counts refusals, so that the page can go to each. */
  refusals: number;
  isReading: boolean;
  edit: (change: Partial<Draft>) => void;
  /** `obstacle` says why nothing can be added now. */
  add: (picked: Promise<Picked[]>, aim?: Part, obstacle?: string) => void;
  refuse: (errors: FieldErrors) => void;
  /** The draft, once the folders that are being read are in it. Undefined if one was not taken. */
  settled: () => Promise<Draft | undefined>;
}

/** A message under one of these fields may be about the others too. */
const DEPENDS_ON: Record<string, (keyof Draft)[]> = {
  cores: ["threads", "ranks", "elastic", "env"],
  ranks: ["checkpoint"],
  memory: ["checkpoint"],
  time: ["checkpoint"],
  array: ["args", "env"],
};

/** What still holds after a change. */
function without<T extends object>(said: T, change: Partial<Draft>): T {
  const holds = (field: string): boolean =>
    ![field, "source", ...(DEPENDS_ON[field] ?? [])].some((it) => it in change);
  return Object.fromEntries(Object.entries(said).filter(([field]) => holds(field))) as T;
}

export function useDraft(): Editor {
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const latest = useRef(draft);
  const [errors, setErrors] = useState<FieldErrors>({});
  const [remarks, setRemarks] = useState<Editor["remarks"]>({});
  const [refusals, setRefusals] = useState(0);
  const [readings, setReadings] = useState(0);
  /** Drops are placed in their order. Each tells whether all since the last pause were taken. */
  const queue = useRef<Promise<boolean>>(undefined);

  function edit(change: Partial<Draft>): void {
    latest.current = { ...latest.current, ...change };
    setDraft(latest.current);
    setErrors((last) => without(last, change));
    setRemarks((last) => without(last, change));
  }

  function refuse(found: FieldErrors): void {
    setErrors(found);
    setRefusals((last) => last + 1);
  }

  async function take(reading: Promise<Picked[]>, aim?: Part, obstacle?: string): Promise<boolean> {
    const zone = aim ?? (latest.current.source === "Module" ? "inputs" : "checkpoint");
    try {
      const picked = await reading;
      if (picked.length === 0) throw new Error("the browser found no file there");
      if (obstacle) throw new Misplaced(zone, picked, obstacle);
      const placement = await place(latest.current, picked, aim);
      edit(placement.change);
      setRemarks((last) => ({ ...last, ...placement.remarks }));
      return true;
    } catch (thrown) {
      refuse({ [thrown instanceof Misplaced ? thrown.part : zone]: asError(thrown).message });
      return false;
    }
  }

  async function add(...what: Parameters<typeof take>): Promise<void> {
    const earlier = queue.current ?? Promise.resolve(true);
    const last = earlier.then(async (wereTaken) => (await take(...what)) && wereTaken);
    queue.current = last;
    setReadings((count) => count + 1);
    await last;
    setReadings((count) => count - 1);
    if (queue.current === last) queue.current = undefined;
  }

  async function settled(): Promise<Draft | undefined> {
    return (await queue.current) === false ? undefined : latest.current;
  }

  return { draft, errors, remarks, refusals, isReading: readings > 0, edit, add, refuse, settled };
}
