import type { VNode } from "preact";
import type { Report, SpeedupPoint } from "../../api/types";
import { Card } from "../../components/Small";
import { useWidth } from "../../components/useWidth";
import { count, duration } from "../../logic/format";
import { partOfRun } from "./moment";

/** In pixels. */
const [TOP, BOTTOM, HEIGHT, LEFT, RIGHT] = [12, 240, 280, 40, 16];

/** Powers of two up to `most`, thinned to about `room` of them. */
function powers(most: number, room: number): number[] {
  const highest = Math.floor(Math.log2(most));
  const step = Math.ceil((highest + 1) / room);
  return Array.from({ length: Math.floor(highest / step) + 1 }, (_, it) => 2 ** (it * step));
}

/** Both axes are logarithmic, so perfect scaling is a straight line. */
export function SpeedupCurve({ report }: { report: Report }): VNode {
  const { speedup: points, cores } = report;
  const [box, width] = useWidth();
  const mostCores = Math.max(2, ...points.map((it) => it.cores));
  const highest = Math.max(2, ...points.flatMap((it) => [it.speedup, it.amdahl]));
  const lowest = Math.min(1, ...points.map((it) => it.speedup));
  const x = (at: number): number =>
    LEFT + (Math.log(at) / Math.log(mostCores)) * (width - LEFT - RIGHT);
  const y = (speedup: number): number =>
    BOTTOM - (Math.log(speedup / lowest) / Math.log(highest / lowest)) * (BOTTOM - TOP);
  const line = (value: "speedup" | "amdahl"): string =>
    points.map((it) => `${x(it.cores)},${y(it[value])}`).join(" ");
  const describe = (it: SpeedupPoint): string =>
    `${count(it.cores, "core")}: ${it.speedup.toFixed(1)}×, ${duration(it.seconds)}`;

  const legend = (
    <ul class="legend">
      <li>
        <span class="stroke predicted" /> Predicted
      </li>
      <li>
        <span class="stroke amdahl" /> Amdahl's bound
      </li>
    </ul>
  );
  return (
    <Card title="Speedup" aside={legend}>
      <div class="padded">
        <div ref={box} class="curve">
          <svg height={HEIGHT} role="img" aria-label={points.map(describe).join("; ")}>
            {powers(highest, 7).map((speedup) => (
              <g key={speedup} transform={`translate(0 ${y(speedup)})`}>
                <path class="grid" d={`M${LEFT} 0H${width - RIGHT}`} />
                <text class="tick end" x={LEFT - 8} y={4}>
                  {speedup}×
                </text>
              </g>
            ))}
            {powers(mostCores, Math.max(2, width / 45)).map((at) => (
              <text key={at} class="tick" x={x(at)} y={BOTTOM + 19}>
                {at}
              </text>
            ))}
            <text class="tick" x={(width + LEFT) / 2} y={HEIGHT - 3}>
              cores
            </text>
            <polyline class="amdahl" points={line("amdahl")} />
            <polyline class="predicted" points={line("speedup")} />
            {points.map((it) => (
              <circle
                key={it.cores}
                class={it.cores === cores ? "now" : undefined}
                cx={x(it.cores)}
                cy={y(it.speedup)}
                r={it.cores === cores ? 5.5 : 3.5}
              >
                <title>{describe(it)}</title>
              </circle>
            ))}
          </svg>
        </div>
        <p class="hint">Over one idle core, from {partOfRun(report.seconds, report.finished)}.</p>
      </div>
    </Card>
  );
}
