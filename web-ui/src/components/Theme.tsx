import type { VNode } from "preact";
import { remembered, Store, useStore } from "../store";
import { Icon } from "./Icon";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
/** Null follows the system. */
const chosen = remembered("rove-theme");
const isDark = new Store(false);

function apply(): void {
  isDark.set(chosen.value === null ? systemIsDark.matches : chosen.value === "dark");
  document.documentElement.dataset.theme = isDark.value ? "dark" : "light";
}

apply();
chosen.subscribe(apply);
systemIsDark.addEventListener("change", apply);

export function ThemeButton(): VNode {
  const dark = useStore(isDark);
  const other = dark ? "light" : "dark";
  const label = `Use the ${other} theme`;
  return (
    <button
      type="button"
      class="button quiet square"
      data-repeats
      aria-label={label}
      title={label}
      onClick={() => chosen.set(dark === systemIsDark.matches ? other : null)}
    >
      <Icon name={dark ? "sun" : "moon"} />
    </button>
  );
}
