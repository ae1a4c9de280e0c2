import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, body, isServerTrouble, Refusal } from "../api/client";
import { useLive, useSettled } from "../api/live";
import type { Job, JobState, Me } from "../api/types";
import { Icon } from "../components/Icon";
import { Pager } from "../components/Pager";
import { Empty, Loaded, Loading, Notice } from "../components/States";
import { capitalized, number } from "../logic/format";
import {
  addressOf,
  conditionsOf,
  type ListQuery,
  PAGE_SIZE,
  readQuery,
  STATES,
  sortParameter,
} from "../logic/listQuery";
import { navigate, redirect, useAddress, useTitle } from "../router";
import { AllButtons, type Batch, BatchDialog, SelectionBar } from "./Batch";
import { JobTable } from "./JobTable";
import { type Selection, useSelection } from "./selection";

interface Listing {
  jobs: Job[];
  total: number;
  counts: Partial<Record<JobState, number>>;
}

async function list(query: ListQuery, signal: AbortSignal): Promise<Listing> {
  const filter = conditionsOf(query);
  const page = {
    ...filter,
    state: query.state.join(",") || undefined,
    sort: sortParameter(query),
    limit: PAGE_SIZE,
    offset: (query.page - 1) * PAGE_SIZE,
  };
  const [{ data: jobs = [], response }, counts] = await Promise.all([
    api.GET("/api/v1/jobs", { params: { query: page }, signal }),
    body(api.GET("/api/v1/job-counts", { params: { query: filter }, signal })),
  ]);
  return { jobs, counts, total: Number(response.headers.get("X-Total-Count")) };
}

export function JobsPage({ me }: { me: Me }): VNode {
  useTitle("Jobs");
  const query = readQuery(useAddress().searchParams);
  const asked = { ...query, q: useSettled(query.q, 120) };
  const listing = useLive((signal) => list(asked, signal), [asked]);
  const mayChange = me.role !== "viewer";
  const selection = useSelection(listing.data?.jobs ?? [], addressOf(query));
  const [batch, setBatch] = useState<Batch>();

  const lastPage = Math.max(1, Math.ceil((listing.data?.total ?? 0) / PAGE_SIZE));
  const isPastEnd = listing.isCurrent && !listing.error && query.page > lastPage;
  useEffect(() => {
    if (isPastEnd) redirect(addressOf({ ...query, page: lastPage }));
  });

  return (
    <>
      <div class="page-head">
        <h1>Jobs</h1>
        {mayChange && (
          <a class="button primary" href="/submit">
            <Icon name="plus" /> Submit a job
          </a>
        )}
      </div>
      <div class="filters">
        <StateFilter query={query} counts={listing.data?.counts} />
        <Search query={query} />
      </div>
      <Narrowings query={query}>
        {query.array && mayChange && (
          <AllButtons query={query} counts={listing.data?.counts} onOpen={setBatch} />
        )}
      </Narrowings>
      {listing.data && listing.error instanceof Refusal && !isServerTrouble(listing.error) && (
        <Notice tone="bad">{listing.error.message}</Notice>
      )}
      <div class="card" aria-busy={!listing.isCurrent}>
        <Loaded live={listing}>
          {(data) => (
            <Results
              {...data}
              selection={mayChange ? selection : undefined}
              query={query}
              isCurrent={listing.isCurrent && asked.q === query.q}
            />
          )}
        </Loaded>
      </div>
      {selection.jobs.length > 0 && <SelectionBar jobs={selection.jobs} onOpen={setBatch} />}
      {batch && (
        <BatchDialog batch={batch} onDone={selection.set} onClose={() => setBatch(undefined)} />
      )}
    </>
  );
}

function Results(
  props: Listing & { query: ListQuery; isCurrent: boolean; selection?: Selection },
): VNode {
  const { query, jobs, total, isCurrent } = props;
  if (total > 0) {
    const turnTo = (page: number): void => navigate(addressOf({ ...query, page }));
    return (
      <>
        <JobTable jobs={jobs} query={query} selection={props.selection} />
        <Pager page={query.page} size={PAGE_SIZE} total={total} onPage={turnTo} />
      </>
    );
  }
  if (!isCurrent) return <Loading />;
  if (query.q || query.owner || query.array || query.state.length > 0) {
    return (
      <Empty icon="search" title="No job matches">
        <p>The search looks at names and ids.</p>
        <a class="button" href="/jobs">
          Clear the filters
        </a>
      </Empty>
    );
  }
  return (
    <Empty icon="jobs" title="No jobs yet">
      <p>
        <a href="/submit">Upload a module</a> here, or build and submit one from a terminal:
      </p>
      <pre class="command">{"rove cc -O3 -fopenmp heat.c -o heat.wasm\nrove submit heat.wasm"}</pre>
    </Empty>
  );
}

function StateFilter(props: { query: ListQuery; counts?: Listing["counts"] }): VNode {
  const { query, counts } = props;
  const all = STATES.reduce((sum, state) => sum + (counts?.[state] ?? 0), 0);
  const chip = (label: string, states: JobState[], amount: number, isOn: boolean): VNode => (
    <a
      key={label}
      class={`chip state-${states[0] ?? "all"}`}
      href={addressOf({ ...query, state: states, page: 1 })}
      aria-current={isOn}
    >
      {states.length > 0 && <span class="dot" />}
      {label} {counts && <span class="amount">{number(amount)}</span>}
    </a>
  );
  return (
    <nav class="chips" aria-label="States">
      {chip("All", [], all, query.state.length === 0)}
      {STATES.map((state) =>
        chip(capitalized(state), [state], counts?.[state] ?? 0, query.state.includes(state)),
      )}
    </nav>
  );
}

function Search({ query }: { query: ListQuery }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const isInDialog = event.target instanceof Element && event.target.closest("dialog");
      if (event.key !== "/" || event.target === input.current || isInDialog) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search jobs"
        placeholder="Name or id"
        value={query.q}
        onInput={(event) =>
          redirect(addressOf({ ...query, q: event.currentTarget.value, page: 1 }))
        }
      />
      <kbd class="wide-only">/</kbd>
    </div>
  );
}

/** The filters that are set by following a link in the list. */
function Narrowings({
  query,
  children,
}: {
  query: ListQuery;
  children: ComponentChildren;
}): VNode | null {
  const fields = (["owner", "array"] as const).filter((field) => query[field]);
  if (fields.length === 0) return null;
  return (
    <div class="narrowings">
      {fields.map((field) => (
        <a
          key={field}
          class="chip"
          aria-current
          title="Remove this filter"
          href={addressOf({ ...query, [field]: "", page: 1 })}
        >
          {capitalized(field)} {query[field]} <Icon name="close" />
        </a>
      ))}
      {children}
    </div>
  );
}
