import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { number } from "../logic/format";
import { Icon } from "./Icon";

interface Props {
  /** From 1. */
  page: number;
  size: number;
  total: number;
  onPage: (page: number) => void;
}

export function Pager({ page, size, total, onPage }: Props): VNode | null {
  if (total <= size) return null;
  const last = Math.min(total, page * size);
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {number((page - 1) * size + 1)}–{number(last)} of {number(total)}
      </span>
      <button
        type="button"
        class="button small"
        data-repeats
        disabled={page === 1}
        onClick={() => onPage(page - 1)}
      >
        <Icon name="left" /> Previous
      </button>
      <button
        type="button"
        class="button small"
        data-repeats
        disabled={last === total}
        onClick={() => onPage(page + 1)}
      >
        Next <Icon name="right" />
      </button>
    </nav>
  );
}

/** One page of a list that is all here, and the pager for it. */
export function usePage<T>(items: T[], size: number): [T[], VNode] {
  const [wanted, setPage] = useState(1);
  const page = Math.min(wanted, Math.max(1, Math.ceil(items.length / size)));
  const pager = <Pager page={page} size={size} total={items.length} onPage={setPage} />;
  return [items.slice((page - 1) * size, page * size), pager];
}
