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

export class Unreachable extends Error {
  constructor() {
    super("the server cannot be reached: check that it runs, and try again");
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

const PROXY_LACKS_SERVER = [502, 503, 504];

/** Sends a request with the session's token, and throws unless it succeeds. */
export async function send(request: Request): Promise<Response> {
  const used = token.value;
  if (!request.headers.has("Authorization")) request.headers.set("Authorization", `Bearer ${used}`);
  const response = await fetch(request, { cache: "no-store" }).catch((error: unknown) => {
    if (request.signal.aborted) throw error;
  });
  const isReached = response !== undefined && !PROXY_LACKS_SERVER.includes(response.status);
  isConnected.set(isReached);
  if (!isReached) throw new Unreachable();
  setClock(response.headers.get("Date"));
  if (response.ok) return response;
  throw refusalOf(used, response.status, await response.text());
}

/** Ends the session, if it was its token that the server refused. */
export function refusalOf(used: string | null, status: number, body: string): Refusal {
  const refusal = new Refusal(status, body);
  if (status === 401 && used !== null) turnAway(used, refusal.message);
  return refusal;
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
