import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { complain, dismiss } from "../api/outcomes";
import { useRequest } from "../api/request";
import { Icon, type IconName } from "./Icon";

/** A small button that sends its request at once. A row has no room for a failure, so that is a toast. */
export function RequestButton(props: {
  work: () => Promise<unknown>;
  /** Says what failed. The cause follows it. */
  failure: string;
  icon?: IconName;
  label?: string;
  children: ComponentChildren;
}): VNode {
  const { state, error, run } = useRequest(props.failure);
  const isPending = state === "pending";
  useLayoutEffect(() => {
    if (error) complain(error, props.failure);
    if (isPending) dismiss((toast) => toast.title === props.failure);
  }, [error, isPending]);
  return (
    <button
      type="button"
      class="button small"
      aria-label={props.label}
      aria-disabled={isPending}
      onClick={() => run(props.work)}
    >
      {isPending ? <span class="spinner" /> : props.icon && <Icon name={props.icon} />}
      {props.children}
    </button>
  );
}

/**
 * A button may have done its work, and another stand in its place, before the second click of a
 * double click comes. So that click goes nowhere, unless the first was on a `data-repeats` button.
 */
export function ignoreDoubleClicks(): void {
  let beganOnButton = false;
  const onClick = (event: MouseEvent): void => {
    if (event.detail <= 1) {
      const button = event.target instanceof Element && event.target.closest("button.button");
      beganOnButton = button instanceof HTMLElement && !("repeats" in button.dataset);
    } else if (beganOnButton) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", onClick, { capture: true });
}
