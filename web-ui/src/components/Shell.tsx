import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { refresh } from "../api/live";
import { isConnected, token } from "../api/session";
import type { Me } from "../api/types";
import { dayAndClock } from "../logic/format";
import logo from "../logo.svg";
import { mayLeave, useAddress } from "../router";
import { useStore } from "../store";
import { Icon } from "./Icon";
import { ThemeButton } from "./Theme";
import { Toasts } from "./Toasts";

const SECTIONS = [
  { name: "jobs", label: "Jobs", icon: "jobs" },
  { name: "hosts", label: "Hosts", icon: "hosts" },
  { name: "storage", label: "Storage", icon: "storage" },
  { name: "submit", label: "Submit", icon: "plus" },
] as const;

export function Shell(props: { me?: Me; section: string; children: ComponentChildren }): VNode {
  const { me, section, children } = props;
  const main = useRef<HTMLElement>(null);
  const { pathname } = useAddress();
  // The link that led here may be gone, and the keyboard's place with it.
  const lastPath = useRef(pathname);
  useEffect(() => {
    const isLost = pathname !== lastPath.current && document.activeElement === document.body;
    if (isLost) main.current?.focus({ preventScroll: true });
    lastPath.current = pathname;
  }, [pathname]);

  return (
    <>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <div class="top-row">
          <a class="brand" href="/jobs" aria-label="Rove">
            <img src={logo} alt="" />
            <span class="wide-only">Rove</span>
          </a>
          <nav aria-label="Main">
            {SECTIONS.map(({ name, label, icon }) => (
              <a key={name} href={`/${name}`} aria-current={name === section ? "page" : undefined}>
                <Icon name={icon} />
                {label}
              </a>
            ))}
          </nav>
          {me && (
            <span class="whoami wide-only">
              {me.name}
              {me.role !== me.name && <span class="tag">{me.role}</span>}
              {me.expires && <small>until {dayAndClock(me.expires)}</small>}
            </span>
          )}
          <ThemeButton />
          <button
            type="button"
            class="button quiet square"
            aria-label="Sign out"
            title="Sign out"
            onClick={() => mayLeave() && token.set(null)}
          >
            <Icon name="signOut" />
          </button>
        </div>
        <Disconnected />
      </header>
      <main ref={main} tabIndex={-1}>
        {children}
      </main>
      <Toasts />
    </>
  );
}

function Disconnected(): VNode | null {
  if (useStore(isConnected)) return null;
  return (
    <div class="disconnected" role="alert">
      <span>
        <strong>Disconnected.</strong> Running jobs go on without the server. This page keeps
        trying; if it lasts, check that <code>rove server</code> runs.
      </span>
      <button type="button" class="button small" onClick={refresh}>
        Try now
      </button>
    </div>
  );
}
