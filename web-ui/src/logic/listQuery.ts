/** The job list's search, filters, order and page, which live in its address. */

import type { JobState } from "../api/types";

export const STATES: JobState[] = [
  "running",
  "migrating",
  "pending",
  "suspended",
  "succeeded",
  "failed",
  "cancelled",
];

const SORT_KEYS = ["id", "name", "state", "owner", "cores", "running_seconds"] as const;
export type SortKey = (typeof SORT_KEYS)[number];

export const PAGE_SIZE = 50;

export interface ListQuery {
  q: string;
  state: JobState[];
  owner: string;
  array: string;
  sort: SortKey;
  descending: boolean;
  page: number;
}

/** What is not understood falls back to the default: all jobs, the newest first. */
export function readQuery(params: URLSearchParams): ListQuery {
  const sort = params.get("sort") ?? "";
  const key = SORT_KEYS.find((it) => it === sort.replace(/^-/, ""));
  const page = Number(params.get("page"));
  return {
    q: params.get("q") ?? "",
    state: STATES.filter((state) => params.get("state")?.split(",").includes(state)),
    owner: params.get("owner") ?? "",
    array: params.get("array") ?? "",
    sort: key ?? "id",
    descending: key === undefined || sort.startsWith("-"),
    page: Number.isSafeInteger(page) && page > 1 ? page : 1,
  };
}

export function sortParameter(query: ListQuery): string {
  return `${query.descending ? "-" : ""}${query.sort}`;
}

/** The API's conditions for the list, but for its states. */
export function conditionsOf(query: ListQuery): { q?: string; owner?: string; array?: string } {
  return {
    q: query.q || undefined,
    owner: query.owner || undefined,
    array: query.array || undefined,
  };
}

export function addressOf(query: ListQuery): string {
  const sort = sortParameter(query);
  const fields = {
    q: query.q,
    state: query.state.join(","),
    owner: query.owner,
    array: query.array,
    sort: sort === "-id" ? "" : sort,
    page: query.page > 1 ? String(query.page) : "",
  };
  const search = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  return search.size > 0 ? `/jobs?${search}` : "/jobs";
}
