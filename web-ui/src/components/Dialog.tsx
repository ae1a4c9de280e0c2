import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { asError } from "../api/client";
import { refresh } from "../api/live";
import { Notice } from "./States";

interface Props {
  title: string;
  /** The label of the button that confirms. */
  action: string;
  isDangerous?: boolean;
  isIncomplete?: boolean;
  /** If it throws, the dialog stays open and shows why. */
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog(props: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  /** The element's own event comes later, when another dialog may have opened. */
  const isClosed = useRef(false);
  function close(): void {
    if (isClosed.current) return;
    isClosed.current = true;
    dialog.current?.close();
    props.onClose();
  }

  async function confirm(event: Event): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    try {
      await props.onConfirm();
      close();
      refresh();
    } catch (thrown) {
      setError(asError(thrown));
      setBusy(false);
    }
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onCancel={close} onClose={close}>
      <form onSubmit={confirm} onInput={() => setError(undefined)}>
        <h2 id={titleId}>{props.title}</h2>
        {props.children}
        {error && <Notice tone="bad">{error.message}</Notice>}
        <footer>
          <button type="button" class="button" onClick={close}>
            Close
          </button>
          <button
            type="submit"
            class={`button ${props.isDangerous ? "danger" : "primary"}`}
            disabled={props.isIncomplete}
          >
            {isBusy && <span class="spinner" />}
            {props.action}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
