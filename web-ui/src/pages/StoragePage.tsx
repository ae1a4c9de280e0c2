import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { SELDOM, useLive } from "../api/live";
import { announce } from "../api/outcomes";
import type { SetAsideJob, Storage, UserStorage } from "../api/types";
import { Dialog } from "../components/Dialog";
import { usePage } from "../components/Pager";
import { RequestButton } from "../components/RequestButton";
import { Card, Stat } from "../components/Small";
import { Loaded } from "../components/States";
import { bytes, duration, number } from "../logic/format";
import { addressOf, readQuery } from "../logic/listQuery";
import { useTitle } from "../router";

const ROWS_A_PAGE = 50;

export function StoragePage(): VNode {
  useTitle("Storage");
  const storage = useLive((signal) => body(api.GET("/api/v1/storage", { signal })), [], SELDOM);
  return (
    <>
      <div class="page-head">
        <h1>Storage</h1>
      </div>
      <Loaded live={storage}>{(data) => <Shown {...data} />}</Loaded>
    </>
  );
}

function Shown(storage: Storage): VNode {
  const retention = storage.retention_seconds;
  return (
    <>
      <dl class="card stats">
        <Stat label="Stored">{bytes(storage.bytes)}</Stat>
        <Stat label="Ended jobs are kept">
          {retention == null ? "Until they are removed" : `For ${duration(retention)}`}
        </Stat>
      </dl>
      {storage.users.length > 0 && <Users users={storage.users} />}
      {storage.set_aside.length > 0 && <SetAsideJobs jobs={storage.set_aside} />}
    </>
  );
}

function Users({ users }: { users: UserStorage[] }): VNode {
  const largestFirst = users.toSorted((a, b) => b.bytes - a.bytes);
  const [shown, pager] = usePage(largestFirst, ROWS_A_PAGE);
  const jobsOf = (owner: string): string => addressOf(readQuery(new URLSearchParams({ owner })));
  return (
    <Card title="By user">
      <table>
        <thead>
          <tr>
            <th>User</th>
            <th class="numeric">Jobs</th>
            <th class="numeric">Stored</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((user) => (
            <tr key={user.name}>
              <td>
                <a href={jobsOf(user.name)}>{user.name}</a>
              </td>
              <td class="numeric">{number(user.jobs)}</td>
              <td class="numeric">{bytes(user.bytes)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {pager}
      <footer class="hint">
        A job that has not succeeded keeps its module, inputs and checkpoints, so that it can be
        resumed. Removing a job frees what it stores.
      </footer>
    </Card>
  );
}

function SetAsideJobs({ jobs }: { jobs: SetAsideJob[] }): VNode {
  const [shown, pager] = usePage(jobs, ROWS_A_PAGE);
  return (
    <Card title="Set aside">
      <table>
        <thead>
          <tr>
            <th>Job</th>
            <th class="wide-only">Owner</th>
            <th class="numeric">Stored</th>
            <th class="numeric">Actions</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((job) => (
            <SetAsideRow key={job.id} job={job} />
          ))}
        </tbody>
      </table>
      {pager}
      <footer class="hint">
        The store has these jobs, but the database has lost them, as when it is restored from an
        older backup. Nothing of them is deleted until you remove them.
      </footer>
    </Card>
  );
}

function SetAsideRow({ job }: { job: SetAsideJob }): VNode | null {
  const [isAsking, setAsking] = useState(false);
  const route = { params: { path: { job: job.id } } };
  // Its buttons would be refused until the list has been loaded again.
  const [isGone, setGone] = useState(false);
  const settled = (how: string) => (): void => {
    setGone(true);
    announce(`${how} job ${job.id}.`);
  };
  const recover = (): Promise<void> =>
    api.POST("/api/v1/storage/set-aside/{job}/recover", route).then(settled("Recovered"));
  const remove = (): Promise<void> =>
    api.DELETE("/api/v1/storage/set-aside/{job}", route).then(settled("Removed"));
  if (isGone) return null;
  return (
    <tr>
      <td>
        <span class="muted">{job.id}</span> {job.name}
      </td>
      <td class="wide-only">{job.owner}</td>
      <td class="numeric">{bytes(job.bytes)}</td>
      <td class="numeric">
        <RequestButton work={recover} failure={`Recovering job ${job.id}:`}>
          Recover
        </RequestButton>{" "}
        <button type="button" class="button small" onClick={() => setAsking(true)}>
          Remove
        </button>
        {isAsking && (
          <Dialog
            title={`Remove job ${job.id}`}
            action="Remove"
            isDangerous
            onConfirm={remove}
            onClose={() => setAsking(false)}
          >
            <p>Its logs, files and checkpoints are deleted from the store for good.</p>
          </Dialog>
        )}
      </td>
    </tr>
  );
}
