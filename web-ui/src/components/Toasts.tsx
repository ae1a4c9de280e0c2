import type { VNode } from "preact";
import { asError } from "../api/client";
import { Store, useStore } from "../store";
import { Icon } from "./Icon";
import { Message } from "./Message";

/** What went wrong where the page has no place for it. It stays until it is dismissed. */
const complaint = new Store<string | undefined>(undefined);

export function complain(thrown: unknown): void {
  complaint.set(asError(thrown).message);
}

export function Toasts(): VNode | null {
  const message = useStore(complaint);
  if (message === undefined) return null;
  return (
    <div class="toast" role="alert">
      <Icon name="alert" />
      <span>
        <Message text={message} />
      </span>
      <button
        type="button"
        class="button quiet square"
        aria-label="Dismiss"
        onClick={() => complaint.set(undefined)}
      >
        <Icon name="close" />
      </button>
    </div>
  );
}
