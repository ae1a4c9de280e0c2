/** A real server with real agents, on loopback. `ROVE` names the binary. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Host, Job, JobSpec } from "../../src/api/types";

export const REPOSITORY = resolve(import.meta.dirname, "../../..");
const ROVE = resolve(process.env.ROVE ?? join(REPOSITORY, "target/release/rove"));

/** A bound on a hang, far above what a loaded machine needs. */
export const PATIENCE = 180_000;

export async function until<T>(what: string, ask: () => Promise<T>): Promise<NonNullable<T>> {
  const deadline = performance.now() + PATIENCE;
  while (performance.now() < deadline) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(50);
  }
  throw new Error(`waited in vain for ${what}`);
}

const isAlive = (child: ChildProcess): boolean => child.exitCode === null && !child.signalCode;

async function kill(child: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
  if (!isAlive(child)) return;
  child.kill(signal);
  await once(child, "exit");
}

export class Grid {
  readonly folder = mkdtempSync(join(tmpdir(), "rove-ui-"));
  url = "";
  token = "";
  /** Long, so that no load on the machine can lose a host. */
  lease = "10m";
  readonly #services = new Map<string, ChildProcess>();

  #environment(token: string): NodeJS.ProcessEnv {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OMP_"));
    const connection = this.url ? { ROVE_SERVER: this.url, ROVE_TOKEN: token } : {};
    return { ...Object.fromEntries(inherited), ...connection };
  }

  #read(path: string): string {
    try {
      return readFileSync(join(this.folder, path), "utf8").trim();
    } catch {
      return "";
    }
  }

  #start(name: string, args: string[], token = "", launcher: string[] = []): ChildProcess {
    const log = openSync(join(this.folder, `${name}.log`), "w");
    const options = {
      cwd: this.folder,
      env: this.#environment(token),
      stdio: ["ignore", log, log],
    };
    const [program, ...words] = [...launcher, ROVE, ...args, "--data", name];
    const child = spawn(program, words, options);
    this.#services.set(name, child);
    return child;
  }

  /** After `kill("server")`, it starts again on the same port and data. */
  async startServer(flags: string[] = []): Promise<void> {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const start = () =>
      this.#start("server", ["server", "--listen", listen, "--lease", this.lease, ...flags]);
    rmSync(join(this.folder, "server/url"), { force: true });
    let server = start();
    this.url = await until("the server", async () => {
      if (isAlive(server)) return this.#read("server/url");
      // Some connection may hold the old port for a moment.
      if (!this.#read("server.log").includes("in use")) throw new Error(this.#read("server.log"));
      server = start();
    });
    this.token = this.#read("server/token");
  }

  /** A server makes its certificate only off loopback, so it first runs in an empty network. */
  async startServerWithOwnCertificate(): Promise<void> {
    const isolated = ["unshare", "--map-current-user", "--net"];
    const server = this.#start("server", ["server", "--listen", "0.0.0.0:0"], "", isolated);
    await until("a certificate", async () => {
      if (!isAlive(server)) throw new Error(this.#read("server.log"));
      return this.#read("server/url");
    });
    await kill(server);
    await this.startServer([
      "--tls-cert",
      "server/own-cert.pem",
      "--tls-key",
      "server/own-key.pem",
    ]);
  }

  async startAgent(name: string, cores: number, flags: string[] = []): Promise<void> {
    // Equal speeds give the planner no cause to move a job.
    const args = ["agent", "--name", name, "--cores", String(cores), "--speed", "1", ...flags];
    const agent = this.#start(name, args, this.#read("server/agent-token"));
    await until(`host ${name}`, async () => {
      if (!isAlive(agent)) throw new Error(this.#read(`${name}.log`));
      // Unlike `fetch`, the command knows a server's own certificate by the token.
      const hosts: Host[] = JSON.parse(await this.rove("hosts", "--json"));
      return hosts.some((host) => host.name === name && host.state === "up");
    });
  }

  async kill(name: string, signal?: NodeJS.Signals): Promise<void> {
    await kill(this.#services.get(name), signal);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#services.values()].map((child) => kill(child)));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 20 });
  }

  /** For signals that end nothing. */
  signal(name: string, signal: "SIGSTOP" | "SIGCONT"): void {
    this.#services.get(name).kill(signal);
  }

  /** Runs a command in the grid's folder, and gives what it printed. */
  async rove(...args: string[]): Promise<string> {
    const options = { cwd: this.folder, env: this.#environment(this.token) };
    return (await promisify(execFile)(ROVE, args, options)).stdout;
  }

  /** Builds NAME.wasm in the grid's folder, and gives its path. */
  async compile(source: string, name: string): Promise<string> {
    await this.rove("cc", "-O1", "-fopenmp", join(REPOSITORY, source), "-o", `${name}.wasm`, "-lm");
    return join(this.folder, `${name}.wasm`);
  }

  async api<T>(path: string, method = "GET", body?: FormData | object): Promise<T> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      body: body instanceof FormData ? body : JSON.stringify(body),
      // A kept connection could be closed by the server just as it is used.
      headers: { Authorization: `Bearer ${this.token}`, Connection: "close" },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  /** `files` are inputs by their paths, but for `stdin`. */
  submit(module: string, spec: Partial<JobSpec>, files: Record<string, string> = {}): Promise<Job> {
    const parts = new FormData();
    parts.append("spec", JSON.stringify(spec));
    parts.append("module", new Blob([readFileSync(module)]), module.split("/").at(-1));
    for (const [path, content] of Object.entries(files)) {
      parts.append(path === "stdin" ? "stdin" : "input", new Blob([content]), path);
    }
    return this.api("/jobs", "POST", parts);
  }

  reach(id: string, state: Job["state"]): Promise<Job> {
    return until(`job ${id} to be ${state}`, async () => {
      const job = await this.api<Job>(`/jobs/${id}`);
      if (job.state === state) return job;
      if (job.ended) throw new Error(`job ${id} has ended as ${job.state}: ${job.reason}`);
    });
  }
}
