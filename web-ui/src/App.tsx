import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { api, body } from "./api/client";
import { ONCE, useLive } from "./api/live";
import { token } from "./api/session";
import type { Me } from "./api/types";
import { Shell } from "./components/Shell";
import { Empty, Loaded } from "./components/States";
import { HostsPage } from "./pages/HostsPage";
import { JobsPage } from "./pages/JobsPage";
import { JobPage } from "./pages/job/JobPage";
import { SignInPage } from "./pages/SignInPage";
import { StoragePage } from "./pages/StoragePage";
import { SubmitPage } from "./pages/submit/SubmitPage";
import { useAddress } from "./router";
import { useStore } from "./store";

export function App(): VNode {
  const session = useStore(token);
  return session === null ? <SignInPage /> : <SignedIn key={session} />;
}

function SignedIn(): VNode {
  const me = useLive((signal) => body(api.GET("/api/v1/me", { signal })), [], ONCE);
  const [, section, id, tab] = useAddress().pathname.split("/");
  const page = { section: section || "jobs", id, tab };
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
  if (section === "hosts") return <HostsPage me={me} />;
  if (section === "storage") return <StoragePage />;
  if (section === "submit") return <SubmitPage me={me} />;
  return id ? <JobPage me={me} id={id} tab={tab} /> : <JobsPage me={me} />;
}
