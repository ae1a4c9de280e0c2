import { remembered, Store } from "../store";

export const token = remembered("rove-token");

/** Why the last token was refused, such as that it has expired. */
export const turnedAway = new Store<string | undefined>(undefined);

/** Whether the last request reached the server. */
export const isConnected = new Store(true);

export function tokenInLink(link: string): string | null {
  return new URLSearchParams(link.split("#")[1]).get("token");
}

/** Anything else could not be sent in a header. */
export function isTokenShaped(text: string): boolean {
  return /^[!-~]+$/.test(text);
}

export function turnAway(refused: string | null, cause: string): void {
  if (refused !== token.value) return;
  turnedAway.set(cause);
  token.set(null);
}

let serverAhead = 0;

/** The header has whole seconds, so a smaller difference means nothing. */
export function setClock(date: string | null): void {
  const ahead = Date.parse(date ?? "") + 500 - Date.now();
  if (Math.abs(ahead - serverAhead) > 2000) serverAhead = Math.abs(ahead) > 2000 ? ahead : 0;
}

/** In milliseconds, by the clock that stamps events. */
export function serverNow(): number {
  return Date.now() + serverAhead;
}
