import type { VNode } from "preact";
import type { Host } from "../api/types";
import { compareNames } from "../logic/order";

interface Props {
  legend: string;
  hosts: Host[];
  /** Where the job is now. */
  current?: string[];
  chosen: string[];
  onChosen: (names: string[]) => void;
}

export function HostChoice({ legend, hosts, current = [], chosen, onChosen }: Props): VNode {
  const toggle = (name: string): void =>
    onChosen(chosen.includes(name) ? chosen.filter((it) => it !== name) : [...chosen, name]);
  return (
    <fieldset class="host-choice">
      <legend>{legend}</legend>
      <div>
        {hosts
          .toSorted((a, b) => compareNames(a.name, b.name))
          .map((host) => (
            <label key={host.name}>
              <input
                type="checkbox"
                checked={chosen.includes(host.name)}
                disabled={host.state !== "up" && !chosen.includes(host.name)}
                onChange={() => toggle(host.name)}
              />
              <span>
                <strong>{host.name}</strong> {current.includes(host.name) && <em>here now</em>}
                <small>
                  {host.site} · {host.arch} · speed {host.speed.toFixed(2)}
                  {host.admins_only && " · only admins' jobs"}
                </small>
              </span>
              <span class="muted">
                {host.state === "up" ? `${host.free_cores} of ${host.cores} free` : host.state}
              </span>
            </label>
          ))}
      </div>
    </fieldset>
  );
}
