import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useLive } from "../api/live";
import { announce } from "../api/outcomes";
import { serverNow } from "../api/session";
import type { Host, Job, Me } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Message } from "../components/Message";
import { usePage } from "../components/Pager";
import { RequestButton } from "../components/RequestButton";
import { Meter, Stat, StateBadge } from "../components/Small";
import { Empty, Loaded } from "../components/States";
import { bytes, count, dayAndClock, duration, number } from "../logic/format";
import { compareNames } from "../logic/order";
import { useTitle } from "../router";

const HOSTS_A_PAGE = 48;
const MOST_JOBS_A_HOST = 6;
/** Jobs beyond these are shown by their ids, or only counted. */
const MOST_NAMED_JOBS = 200;

interface Grid {
  hosts: Host[];
  jobs: Map<string, Job>;
}

async function loadGrid(signal: AbortSignal): Promise<Grid> {
  // A job that is starting is pending, and has cores.
  const query = { state: "running,migrating,pending", sort: "-cores", limit: MOST_NAMED_JOBS };
  const [hosts, jobs] = await Promise.all([
    body(api.GET("/api/v1/hosts", { signal })),
    body(api.GET("/api/v1/jobs", { params: { query }, signal })),
  ]);
  return { hosts, jobs: new Map(jobs.map((job) => [job.id, job])) };
}

const isGone = (host: Host): boolean => host.state === "lost" || host.state === "left";
const usedCores = (host: Host): number => host.cores - host.free_cores;
const total = (hosts: Host[], of: (host: Host) => number): number =>
  hosts.reduce((sum, host) => sum + of(host), 0);

function coresInUse(hosts: Host[]): string {
  const present = hosts.filter((host) => !isGone(host));
  return `${number(total(present, usedCores))} of ${number(total(present, (it) => it.cores))}`;
}

export function HostsPage({ me }: { me: Me }): VNode {
  useTitle("Hosts");
  const grid = useLive(loadGrid, []);
  return (
    <>
      <div class="page-head">
        <h1>Hosts</h1>
      </div>
      <Loaded live={grid}>
        {(data) => (data.hosts.length > 0 ? <Sites {...data} me={me} /> : <NoHosts />)}
      </Loaded>
    </>
  );
}

function NoHosts(): VNode {
  return (
    <div class="card">
      <Empty icon="hosts" title="No hosts yet">
        <p>Jobs wait until there is one. Start an agent on each machine that should run them:</p>
        <pre class="command">ROVE_TOKEN=… rove agent --server {location.origin}</pre>
        <p>
          The token is in <code>agent-token</code>, in the server's data folder.
        </p>
      </Empty>
    </div>
  );
}

function Sites({ hosts, jobs, me }: Grid & { me: Me }): VNode {
  const sorted = hosts.toSorted(
    (a, b) => compareNames(a.site, b.site) || compareNames(a.name, b.name),
  );
  const [shown, pager] = usePage(sorted, HOSTS_A_PAGE);
  const up = hosts.filter((host) => host.state === "up");
  return (
    <>
      <dl class="card stats">
        <Stat label="Hosts up">
          {number(up.length)} of {number(hosts.length)}
        </Stat>
        <Stat label="Cores in use">{coresInUse(hosts)}</Stat>
        <Stat label="Free memory">{bytes(total(up, (host) => host.free_memory_bytes))}</Stat>
        <Stat label="Jobs on hosts">{new Set(hosts.flatMap((host) => host.jobs)).size}</Stat>
      </dl>
      {[...new Set(shown.map((host) => host.site))].map((site) => {
        const all = hosts.filter((host) => host.site === site);
        return (
          <section key={site} class="site" aria-label={`Site ${site}`}>
            <h2>
              Site {site}
              <small>
                {count(all.length, "host")} · {coresInUse(all)} cores in use
              </small>
            </h2>
            <div class="host-grid">
              {shown
                .filter((host) => host.site === site)
                .map((host) => (
                  <HostCard key={host.name} host={host} jobs={jobs} me={me} />
                ))}
            </div>
          </section>
        );
      })}
      {pager}
    </>
  );
}

interface HostProps {
  host: Host;
  jobs: Grid["jobs"];
  me: Me;
}

function HostCard(props: HostProps): VNode {
  const { host, me } = props;
  const end = host.reservation_end;
  const isPresent = !isGone(host);
  return (
    <article class="card host" aria-label={`Host ${host.name}`}>
      <header>
        <h3>{host.name}</h3>
        <StateBadge state={host.state} />
        {me.role === "admin" && <DrainButton host={host} />}
      </header>
      {host.reason && (
        <p class="muted">
          <Message text={host.reason} />
        </p>
      )}
      {host.admins_only && (
        <p class="muted">It cannot confine jobs, so it takes only those of admins</p>
      )}
      {isPresent && (
        <div class="host-cores">
          <span>
            <strong>{usedCores(host)}</strong> of {count(host.cores, "core")} in use
          </span>
          <Meter fraction={usedCores(host) / Math.max(1, host.cores)} label="Cores in use" />
        </div>
      )}
      <dl class="facts">
        <Stat label="Architecture">{host.arch}</Stat>
        <Stat label="Speed">{host.speed.toFixed(2)}×</Stat>
        {isPresent ? (
          <Stat label="Free memory">
            {bytes(host.free_memory_bytes)} of {bytes(host.memory_bytes)}
          </Stat>
        ) : (
          <Stat label="It had">
            {count(host.cores, "core")} · {bytes(host.memory_bytes)}
          </Stat>
        )}
        {host.job_disk_bytes != null && (
          <Stat label="Disk for a job">{bytes(host.job_disk_bytes)}</Stat>
        )}
        {host.link && (
          <Stat label="Link">
            {duration(host.link.latency_seconds)} · {bytes(host.link.bytes_per_second)}/s
          </Stat>
        )}
        {end && (
          <Stat label="Reservation">
            <span title={dayAndClock(end)}>{timeLeft(end)}</span>
          </Stat>
        )}
      </dl>
      <HostJobs {...props} />
    </article>
  );
}

/** A user may open only their own jobs, which are those that the server has listed for them. */
function HostJobs({ host, jobs, me }: HostProps): VNode {
  const open = me.role === "user" ? host.jobs.filter((id) => jobs.has(id)) : host.jobs;
  const linked = open.slice(0, MOST_JOBS_A_HOST);
  const others = host.jobs.length - linked.length;
  return (
    <footer class="tags">
      {host.jobs.length === 0 && <span class="muted">No jobs</span>}
      {linked.map((id) => (
        <a key={id} class="tag" href={`/jobs/${id}`}>
          <span class="muted">{id}</span> {jobs.get(id)?.name}
        </a>
      ))}
      {others > 0 && (
        <span class="muted">{count(others, linked.length > 0 ? "other job" : "job")}</span>
      )}
    </footer>
  );
}

function timeLeft(end: string): string {
  const seconds = Math.round((Date.parse(end) - serverNow()) / 1000);
  return seconds > 0 ? `${duration(seconds)} left` : "Ended";
}

function DrainButton({ host }: { host: Host }): VNode {
  const [isAsking, setAsking] = useState(false);
  const route = { params: { path: { name: host.name } } };
  async function undrain(): Promise<void> {
    await api.POST("/api/v1/hosts/{name}/undrain", route);
    announce(`Host ${host.name} is undrained.`);
  }
  async function drain(): Promise<void> {
    await api.POST("/api/v1/hosts/{name}/drain", route);
    announce(`Host ${host.name} takes no more jobs.`);
  }
  return (
    <>
      {host.drain_requested ? (
        <RequestButton work={undrain} failure={`Host ${host.name} was not undrained.`}>
          Undrain
        </RequestButton>
      ) : (
        <button type="button" class="button small" onClick={() => setAsking(true)}>
          Drain
        </button>
      )}
      {isAsking && (
        <Dialog
          title={`Drain ${host.name}`}
          action="Drain"
          obstacle={host.drain_requested ? "It has been drained meanwhile." : undefined}
          onConfirm={drain}
          onClose={() => setAsking(false)}
        >
          <p>
            {host.jobs.length > 0
              ? `Its ${count(host.jobs.length, "job")} will move to other hosts, or be saved and wait for room.`
              : "It has no jobs."}{" "}
            It will take none until it is undrained.
          </p>
        </Dialog>
      )}
    </>
  );
}
