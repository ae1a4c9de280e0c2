import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CommunicationMatrix } from "../../api/types";
import { Card, Switch } from "../../components/Small";
import { bytes, count } from "../../logic/format";

/** In the picture's own units. */
const SIDE = 280;
const MARGIN = 34;
const MOST_LABELS = 8;

export function Matrix({ matrix }: { matrix: CommunicationMatrix }): VNode {
  const [measure, setMeasure] = useState<"bytes" | "messages">("bytes");
  const rows = matrix[measure];
  const most = Math.max(1, ...rows.flat());
  const cell = SIDE / rows.length;
  const gap = Math.min(2, cell / 10);
  const rankOf = (index: number): number => index * matrix.ranks_per_cell;
  const labelled = [...rows.keys()].filter((it) => it % Math.ceil(rows.length / MOST_LABELS) === 0);
  const describe = (from: number, to: number): string =>
    `${rankOf(from)} to ${rankOf(to)}: ${bytes(matrix.bytes[from]?.[to] ?? 0)} in ${count(matrix.messages[from]?.[to] ?? 0, "message")}`;

  return (
    <Card
      title="Communication"
      aside={
        <Switch
          label="Measure"
          options={["bytes", "messages"]}
          value={measure}
          onValue={setMeasure}
        />
      }
    >
      <div class="matrix padded">
        <svg
          viewBox={`${-MARGIN} ${-MARGIN} ${SIDE + MARGIN} ${SIDE + MARGIN}`}
          role="img"
          aria-label={`Point-to-point ${measure}, by sending and receiving rank`}
        >
          <text class="tick" x={SIDE / 2} y={-22}>
            to rank
          </text>
          <text class="tick" transform={`translate(-24 ${SIDE / 2}) rotate(-90)`}>
            from rank
          </text>
          {labelled.map((index) => (
            <g key={index}>
              <text class="tick" x={(index + 0.5) * cell} y={-6}>
                {rankOf(index)}
              </text>
              <text class="tick end" x={-5} y={(index + 0.5) * cell + 4}>
                {rankOf(index)}
              </text>
            </g>
          ))}
          {rows.flatMap((row, from) =>
            row.map((value, to) => (
              <rect
                key={`${rankOf(from)} ${rankOf(to)}`}
                x={to * cell}
                y={from * cell}
                width={cell - gap}
                height={cell - gap}
                rx={gap}
                fill-opacity={value > 0 ? 0.2 + (0.8 * value) / most : 0.05}
              >
                <title>{describe(from, to)}</title>
              </rect>
            )),
          )}
        </svg>
        <p class="hint">
          0 <span class="ramp" /> {measure === "bytes" ? bytes(most) : count(most, "message")}
          {matrix.ranks_per_cell > 1 && ` · ${matrix.ranks_per_cell} ranks a cell`}
        </p>
      </div>
    </Card>
  );
}
