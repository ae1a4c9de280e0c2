import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { ONCE, useLive } from "./api/live";
import { dismiss } from "./api/outcomes";
import { token } from "./api/session";
import { whoAmI } from "./api/signIn";
import type { Me } from "./api/types";
import { Shell } from "./components/Shell";
import { Empty, Loaded } from "./components/States";
import { HostsPage } from "./pages/HostsPage";
import { JobsPage } from "./pages/JobsPage";
import { JobPage } from "./pages/job/JobPage";
import { SignInPage } from "./pages/SignInPage";
import { StoragePage } from "./pages/StoragePage";
import { SubmitPage } from "./pages/submit/SubmitPage";
import { useAddress, useTitle } from "./router";
import { useStore } from "./store";

export function App(): VNode {
  const session = useStore(token);
  return session === null ? <SignInPage /> : <SignedIn key={session} />;
}

function SignedIn(): VNode {
  const me = useLive(whoAmI, [], ONCE);
  const [section = "jobs", id, tab] = useAddress().pathname.split("/").filter(Boolean);
  const page = { section, id, tab };
  // What was said of one page does not hold on the next.
  useLayoutEffect(() => () => dismiss((toast) => toast.error !== undefined), [section, id]);
  return (
    <Shell me={me.data} section={page.section}>
      <Loaded live={me}>{(me) => <Page key={`${page.section}/${id}`} me={me} {...page} />}</Loaded>
    </Shell>
  );
}

/** The server's ui.rs lists the same addresses. */
function Page(props: { me: Me; section: string; id?: string; tab?: string }): VNode {
  const { me, section, id, tab } = props;
  const [crash] = useErrorBoundary();
  if (crash) {
    return (
      <Empty icon="alert" title="This page has failed">
        <p>{String(crash)}. Reload it: the server may have a newer version.</p>
      </Empty>
    );
  }
  if (section === "jobs") return id ? <JobPage me={me} id={id} tab={tab} /> : <JobsPage me={me} />;
  if (id) return <NoSuchPage />;
  if (section === "hosts") return <HostsPage me={me} />;
  if (section === "storage") return <StoragePage />;
  return section === "submit" ? <SubmitPage me={me} /> : <NoSuchPage />;
}

function NoSuchPage(): VNode {
  useTitle("No such page");
  return (
    <Empty icon="search" title="There is no such page">
      <p>Its address may be mistyped.</p>
      <a class="button" href="/jobs">
        See all jobs
      </a>
    </Empty>
  );
}
