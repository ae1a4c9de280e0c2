import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { api, isServerTrouble, Refusal } from "../../api/client";
import { archiveRoute, type FileSet, fileRoute } from "../../api/download";
import { ONCE, useLive } from "../../api/live";
import type { Job, JobFile } from "../../api/types";
import { Icon } from "../../components/Icon";
import { usePage } from "../../components/Pager";
import { DownloadButton } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { bytes, count, number } from "../../logic/format";
import { compareNames } from "../../logic/order";
import { hasEnded } from "../../logic/requests";
import type { Story } from "./JobPage";
import { isPicture, Picture } from "./Picture";

const FILES_A_PAGE = 24;

interface Listing {
  set: FileSet;
  files: JobFile[];
  /** A job that is resumed and ends again has new files under the same addresses. */
  ended: Job["ended"];
}

async function list(job: Job, signal: AbortSignal): Promise<Listing> {
  const { id, ended } = job;
  // Unless a checkpoint is named, the server would take one of a running job, just for a look.
  const checkpoint = hasEnded(job.state) ? undefined : job.last_checkpoint;
  if (checkpoint === null) return { set: { id }, files: [], ended };
  const params = { path: { id }, query: { checkpoint } };
  const { data: files = [], response } = await api.GET("/api/v1/jobs/{id}/files", {
    params,
    signal,
  });
  const source = response.headers.get("X-Checkpoint");
  files.sort((one, other) => compareNames(one.path, other.path));
  return { set: { id, checkpoint: source ? Number(source) : undefined }, files, ended };
}

export function Files({ job, events }: Story): VNode {
  const inputs = [job.ended, job.handed_in, job.last_checkpoint];
  const listing = useLive((signal) => list(job, signal), inputs, ONCE);
  // The files of the list before would be refused too.
  const isRefused = listing.error instanceof Refusal && !isServerTrouble(listing.error);
  return (
    <div class="card">
      <Loaded live={isRefused ? { ...listing, data: undefined } : listing}>
        {({ set, files, ended }) => (
          <>
            {files.length > 0 ? (
              <List set={set} files={files} ended={ended} />
            ) : (
              <NoFiles job={job} events={events} />
            )}
            {set.checkpoint !== undefined && (
              <footer class="hint">
                This is what the job had at checkpoint {set.checkpoint}.
                {job.state === "running" && " Each new checkpoint brings the list up to date."}
                {hasEnded(job.state) && " Its host has handed in nothing newer."}
              </footer>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

/** A title and its explanation. That the server has no files need not mean that the job made none. */
function whyNoFiles({ job, events }: Story): [string, string] {
  if (!hasEnded(job.state)) {
    return [
      "No files yet",
      "What the job makes or changes comes here with each checkpoint, and when it ends.",
    ];
  }
  if (!events.some((event) => event.kind === "started")) {
    return ["The job left no files", "It ended before it had started."];
  }
  if (job.handed_in) {
    return [
      "The job left no files",
      "Only what it makes or changes is kept. What it printed is in its logs.",
    ];
  }
  return [
    "No files have reached the server",
    job.last_checkpoint == null
      ? "The job may have made some, but its host did not hand them in, and it has no checkpoint."
      : "The job had made none by its last checkpoint.",
  ];
}

function NoFiles(story: Story): VNode {
  const [title, explanation] = whyNoFiles(story);
  return (
    <Empty icon="file" title={title}>
      <p>{explanation}</p>
    </Empty>
  );
}

function List({ set, files, ended }: Listing): VNode {
  const [search, setSearch] = useState("");
  const matching = useMemo(
    () => files.filter((file) => file.path.toLowerCase().includes(search.toLowerCase())),
    [files, search],
  );
  const size = useMemo(() => matching.reduce((sum, file) => sum + file.size, 0), [matching]);
  return (
    <>
      <header>
        <h2>
          {search && `${number(matching.length)} of `}
          {count(files.length, "file")} <small>{bytes(size)}</small>
        </h2>
        {(files.length > FILES_A_PAGE || search) && (
          <input
            type="search"
            aria-label="Search files"
            placeholder="Search files"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        )}
        <DownloadButton
          route={archiveRoute(set)}
          name={`job-${set.id}-files.tar`}
          label="Download all"
        />
      </header>
      {matching.length > 0 ? (
        // Its key takes each search back to the first page.
        <Pages key={search} set={set} files={matching} ended={ended} />
      ) : (
        <Empty icon="search" title="No file matches" />
      )}
    </>
  );
}

function Pages({ set, files, ended }: Listing): VNode {
  const [shown, pager] = usePage(files, FILES_A_PAGE);
  const pictures = shown.filter(isPicture);
  return (
    <>
      {pictures.length > 0 && (
        <div class="pictures">
          {pictures.map((file) => (
            <Picture key={file.path + ended} route={fileRoute(set, file.path)} file={file} />
          ))}
        </div>
      )}
      <ul class="files">
        {shown.map(({ path, size }) => (
          <li key={path}>
            <Icon name="file" />
            <span class="mono">{path}</span>
            <span class="muted">{bytes(size)}</span>
            <DownloadButton route={fileRoute(set, path)} name={path.split("/").at(-1) ?? path} />
          </li>
        ))}
      </ul>
      {pager}
    </>
  );
}
