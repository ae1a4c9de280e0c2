import createClient from "openapi-fetch";
import type { paths } from "./schema";
import { isConnected, setClock, token, turnAway } from "./session";
import type { Problem } from "./types";

/** The server has answered, and said no. */
export class Refusal extends Error {
  readonly problem: Partial<Problem>;

  constructor(status: number, body: string) {
    const problem = { status, ...parseProblem(body) };
    super(problem.detail ?? `the server answered with status ${status}`);
    this.problem = problem;
  }
}

/** No answer has come, and nothing has changed. It holds only until the server is back. */
export class Unreachable extends Error {
  constructor() {
    super("the server cannot be reached: check that it runs, and try again");
  }
}

/** A change was sent, and no answer has come. */
export class Unanswered extends Error {
  constructor() {
    super("no answer came from the server, so the request may or may not have taken effect");
  }
}

/** A proxy on the way may answer with a page of its own. */
function parseProblem(body: string): Partial<Problem> {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

/** The server's own 503 has a problem as its body, which tells the cause. */
export function isProxyWithoutServer(status: number, body: string): boolean {
  return [502, 503, 504].includes(status) && parseProblem(body).code === undefined;
}

/** How many milliseconds the page waits for an answer that should come at once. */
const PATIENCE = 30_000;

/** Sends a request, by default with the session's token. It throws unless `read` gets a success. */
export async function exchange<T>(
  request: Request,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const isChange = request.method !== "GET" && !/dry_run=true|\/jobs\/check$/.test(request.url);
  // Nothing is sent to a server that is known to be away, so that the outcome is certain.
  if (isChange && !isConnected.value) await api.GET("/api/v1/me", { signal: inTime() });
  const used = request.headers.get("Authorization")?.replace("Bearer ", "") ?? token.value;
  request.headers.set("Authorization", `Bearer ${used}`);
  const signal = isChange ? AbortSignal.any([request.signal, inTime()]) : request.signal;
  const lost = (): Error => {
    isConnected.set(false);
    return isChange ? new Unanswered() : new Unreachable();
  };
  const broken = (error: unknown): never => {
    throw request.signal.aborted && request.signal.reason.name !== "TimeoutError" ? error : lost();
  };

  const response = await fetch(request, { cache: "no-store", signal }).catch(broken);
  const problem = response.ok ? "" : await response.text().catch(broken);
  if (isProxyWithoutServer(response.status, problem)) throw lost();
  isConnected.set(true);
  setClock(response.headers.get("Date"));
  if (!response.ok) throw refusalOf(used, response.status, problem);
  return read(response).catch(broken);
}

export function inTime(): AbortSignal {
  return AbortSignal.timeout(PATIENCE);
}

/** Gives the answer once it is whole, so that one that breaks off counts as none. */
export function send(request: Request): Promise<Response> {
  return exchange(request, async (response) =>
    response.status === 204 ? response : new Response(await response.arrayBuffer(), response),
  );
}

/** Ends the session, if it was its token that the server refused. */
export function refusalOf(used: string | null, status: number, body: string): Refusal {
  const refusal = new Refusal(status, body);
  if (status === 401 && used !== null) turnAway(used, refusal.message);
  return refusal;
}

/** Whether the server has a trouble of its own, which may pass. */
export function isServerTrouble(error?: Error): boolean {
  return error instanceof Refusal && (error.problem.status ?? 0) >= 500;
}

export const api = createClient<paths>({ baseUrl: location.origin, fetch: send });

/** Failures have been thrown by `send`, so there is a body. */
export async function body<T>(call: Promise<{ data?: T }>): Promise<T> {
  const { data } = await call;
  if (data === undefined) throw new Error("the server's answer is empty");
  return data;
}

/** The parameters of a route under `/jobs/{id}`. */
export function ofJob(id: string): { params: { path: { id: string } } } {
  return { params: { path: { id } } };
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
