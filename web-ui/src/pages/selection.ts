import { useState } from "preact/hooks";
import type { Job } from "../api/types";

export interface Selection {
  jobs: Job[];
  set: (ids: string[]) => void;
}

/** Only rows on the page count as selected, and another `address` begins with none. */
export function useSelection(shown: Job[], address: string): Selection {
  const [chosen, setChosen] = useState({ address, ids: [] as string[] });
  if (chosen.address !== address) setChosen({ address, ids: [] });
  return {
    jobs: shown.filter((job) => chosen.ids.includes(job.id)),
    set: (ids) => setChosen({ address, ids }),
  };
}
