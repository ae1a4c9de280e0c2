import { api, body, inTime } from "./client";
import { complain, dismiss } from "./outcomes";
import { isTokenShaped, token, tokenInLink, turnAway, turnedAway } from "./session";
import type { Me } from "./types";

const FOR_AGENTS = "that token is for agents: ask an admin for your own";

/** An agent's token opens no page, so it ends the session. */
export async function whoAmI(signal: AbortSignal): Promise<Me> {
  const used = token.value;
  const me = await body(api.GET("/api/v1/me", { signal }));
  if (me.role === "agent") turnAway(used, FOR_AGENTS);
  return me;
}

/** If the server does not accept the token, this throws, and the session stays as it was. */
export async function signIn(given: string): Promise<void> {
  if (!isTokenShaped(given)) throw new Error("a token is one word, without spaces");
  const headers = { Authorization: `Bearer ${given}` };
  const me = await body(api.GET("/api/v1/me", { headers, signal: inTime() }));
  if (me.role === "agent") throw new Error(FOR_AGENTS);
  dismiss(() => true);
  turnedAway.set(undefined);
  token.set(given);
}

/** Signs in from the link that the server prints, and keeps its token out of the history. */
export function takeTokenFromLink(): void {
  const given = tokenInLink(location.hash);
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (token.value !== null) {
    signIn(given).catch((error) =>
      complain(error, "The link did not sign you in, so you stay signed in as before."),
    );
  } else if (isTokenShaped(given)) token.set(given);
  else turnedAway.set("the link is damaged");
}
