import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { api } from "../../api/client";
import { archiveRoute, type FileSet, fileRoute } from "../../api/download";
import { ONCE, useLive } from "../../api/live";
import type { Job, JobFile } from "../../api/types";
import { Icon } from "../../components/Icon";
import { usePage } from "../../components/Pager";
import { DownloadButton } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { bytes, count } from "../../logic/format";
import { hasEnded } from "../../logic/requests";
import type { Story } from "./JobPage";
import { isPicture, Picture } from "./Picture";

const FILES_A_PAGE = 24;

interface Listing {
  set: FileSet;
  files: JobFile[];
}

async function list(job: Job, signal: AbortSignal): Promise<Listing> {
  const { id } = job;
  // Unless a checkpoint is named, the server would take one of a running job, just for a look.
  const checkpoint = hasEnded(job.state) ? undefined : job.last_checkpoint;
  if (checkpoint === null) return { set: { id }, files: [] };
  const params = { path: { id }, query: { checkpoint } };
  const { data: files = [], response } = await api.GET("/api/v1/jobs/{id}/files", {
    params,
    signal,
  });
  const source = response.headers.get("X-Checkpoint");
  return { set: { id, checkpoint: source ? Number(source) : undefined }, files };
}

export function Files({ job }: Story): VNode {
  const listing = useLive((signal) => list(job, signal), [job.ended, job.last_checkpoint], ONCE);
  return (
    <div class="card">
      <Loaded live={listing}>
        {({ set, files }) => (
          <>
            {files.length > 0 ? <List set={set} files={files} /> : <NoFiles job={job} />}
            {set.checkpoint !== undefined && (
              <footer class="hint">
                This is what the job had at checkpoint {set.checkpoint}.
                {job.state === "running" && " Each new checkpoint brings the list up to date."}
              </footer>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function NoFiles({ job }: { job: Job }): VNode {
  return hasEnded(job.state) ? (
    <Empty icon="file" title="The job left no files">
      <p>Only what it makes or changes is kept. What it printed is in its logs.</p>
    </Empty>
  ) : (
    <Empty icon="file" title="No files yet">
      <p>What the job makes or changes comes here with each checkpoint, and when it ends.</p>
    </Empty>
  );
}

function List({ set, files }: Listing): VNode {
  const [search, setSearch] = useState("");
  const matching = useMemo(
    () => files.filter((file) => file.path.toLowerCase().includes(search.toLowerCase())),
    [files, search],
  );
  const size = useMemo(() => matching.reduce((sum, file) => sum + file.size, 0), [matching]);
  const [shown, pager] = usePage(matching, FILES_A_PAGE);
  const pictures = shown.filter(isPicture);
  return (
    <>
      <header>
        <h2>
          {count(matching.length, "file")} <small>{bytes(size)}</small>
        </h2>
        {files.length > FILES_A_PAGE && (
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
      {pictures.length > 0 && (
        <div class="pictures">
          {pictures.map((file) => {
            const route = fileRoute(set, file.path);
            return <Picture key={route} route={route} file={file} />;
          })}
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
