import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { Dialog } from "../components/Dialog";
import { Icon } from "../components/Icon";
import { navigate } from "../router";

export function ArrayActions({ array }: { array: string }): VNode {
  const [open, setOpen] = useState<"cancel" | "remove">();
  const route = { params: { path: { array } } };
  async function remove(): Promise<void> {
    await api.DELETE("/api/v1/arrays/{array}", route);
    navigate("/jobs");
  }
  return (
    <div class="actions">
      <button type="button" class="button" onClick={() => setOpen("cancel")}>
        <Icon name="cancel" /> Cancel all
      </button>
      <button type="button" class="button" onClick={() => setOpen("remove")}>
        <Icon name="remove" /> Remove all
      </button>
      {open === "cancel" && (
        <Dialog
          title={`Cancel array ${array}`}
          action="Cancel the array"
          isDangerous
          onConfirm={() => api.POST("/api/v1/arrays/{array}/cancel", route)}
          onClose={() => setOpen(undefined)}
        >
          <p>All of its jobs end now, also those that the other filters hide.</p>
        </Dialog>
      )}
      {open === "remove" && (
        <Dialog
          title={`Remove array ${array}`}
          action="Remove the array"
          isDangerous
          onConfirm={remove}
          onClose={() => setOpen(undefined)}
        >
          <p>All of its jobs, with their logs and files, are deleted from the server for good.</p>
        </Dialog>
      )}
    </div>
  );
}
