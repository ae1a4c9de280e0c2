import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { dismiss, type Toast, toasts, whenOutdated } from "../api/outcomes";
import { useStore } from "../store";
import { Notice } from "./States";

export function Toasts(): VNode {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map((toast) => (
        <Shown key={toast} toast={toast} />
      ))}
    </div>
  );
}

function Shown({ toast }: { toast: Toast }): VNode {
  const { title, error } = toast;
  const close = (): void => dismiss((it) => it === toast);
  useEffect(() => error && whenOutdated(error, close), []);
  return (
    <Notice tone={error ? "bad" : "good"} title={title} onDismiss={close}>
      {error?.message}
    </Notice>
  );
}
