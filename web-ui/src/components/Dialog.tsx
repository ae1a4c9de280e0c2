import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useRequest } from "../api/request";
import { Outcome } from "./Outcome";
import { Notice } from "./States";

interface Props {
  title: string;
  /** The label of the button that confirms. */
  action: string;
  isDangerous?: boolean;
  isIncomplete?: boolean;
  /** Why it can no longer be confirmed, as when its job has changed meanwhile. */
  obstacle?: string;
  /** If it throws, the dialog stays open and shows why. */
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog(props: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const request = useRequest(`${props.title}:`);
  const isPending = request.state === "pending";
  const obstacle = isPending ? undefined : props.obstacle;
  useLayoutEffect(() => dialog.current?.showModal(), []);

  /** The element's own event comes later, when another dialog may have opened. */
  const isClosed = useRef(false);
  function close(): void {
    if (isClosed.current) return;
    isClosed.current = true;
    dialog.current?.close();
    props.onClose();
  }

  function confirm(event: Event): void {
    event.preventDefault();
    void request.run(() => props.onConfirm().then(close));
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onCancel={close} onClose={close}>
      <form onSubmit={confirm} onInput={request.clear}>
        <h2 id={titleId}>{props.title}</h2>
        {props.children}
        {obstacle ? <Notice tone="warn">{obstacle}</Notice> : <Outcome request={request} />}
        <footer>
          <button type="button" class="button" onClick={close}>
            Close
          </button>
          <button
            type="submit"
            class={`button ${props.isDangerous ? "danger" : "primary"}`}
            disabled={props.isIncomplete || obstacle !== undefined}
            aria-disabled={isPending}
          >
            {isPending && <span class="spinner" />}
            {props.action}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
