import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { api, body, ofJob } from "../../api/client";
import { fileRoute, jobRoute } from "../../api/download";
import { ONCE, useLive } from "../../api/live";
import type { JobFile } from "../../api/types";
import { Icon } from "../../components/Icon";
import { usePage } from "../../components/Pager";
import { DownloadButton } from "../../components/Small";
import { Empty, Loaded } from "../../components/States";
import { bytes, count } from "../../logic/format";
import { hasEnded } from "../../logic/requests";
import type { Story } from "./JobPage";
import { isPicture, Picture } from "./Picture";

const FILES_A_PAGE = 24;

export function Files({ job }: Story): VNode {
  return (
    <div class="card">
      {hasEnded(job.state) ? (
        <Delivered id={job.id} />
      ) : (
        <Empty icon="file" title="Files come when the job ends">
          <p>Whatever it makes or changes in its work directory will be here.</p>
        </Empty>
      )}
    </div>
  );
}

function Delivered({ id }: { id: string }): VNode {
  const files = useLive(
    (signal) => body(api.GET("/api/v1/jobs/{id}/files", { ...ofJob(id), signal })),
    [id],
    ONCE,
  );
  return (
    <Loaded live={files}>
      {(all) =>
        all.length > 0 ? (
          <List id={id} files={all} />
        ) : (
          <Empty icon="file" title="The job left no files">
            <p>Only what it makes or changes is kept. What it printed is in its logs.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}

function List({ id, files }: { id: string; files: JobFile[] }): VNode {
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
          route={jobRoute(id, "files.tar")}
          name={`job-${id}-files.tar`}
          label="Download all"
        />
      </header>
      {pictures.length > 0 && (
        <div class="pictures">
          {pictures.map((file) => (
            <Picture key={file.path} id={id} file={file} />
          ))}
        </div>
      )}
      <ul class="files">
        {shown.map(({ path, size }) => (
          <li key={path}>
            <Icon name="file" />
            <span class="mono">{path}</span>
            <span class="muted">{bytes(size)}</span>
            <DownloadButton route={fileRoute(id, path)} name={path.split("/").at(-1) ?? path} />
          </li>
        ))}
      </ul>
      {pager}
    </>
  );
}
