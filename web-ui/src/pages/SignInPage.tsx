import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useRequest } from "../api/request";
import { tokenInLink, turnedAway } from "../api/session";
import { signIn } from "../api/signIn";
import { Field } from "../components/Field";
import { Notice } from "../components/States";
import logo from "../logo.svg";
import { useTitle } from "../router";
import { useStore } from "../store";

export function SignInPage(): VNode {
  useTitle("Sign in");
  const [text, setText] = useState("");
  const request = useRequest("That token did not sign you in.");
  const isPending = request.state === "pending";
  const cause = useStore(turnedAway);

  function submit(event: Event): void {
    event.preventDefault();
    turnedAway.set(undefined);
    void request.run(() => signIn(tokenInLink(text.trim()) ?? text.trim()));
  }

  function edit(typed: string): void {
    setText(typed);
    request.clear();
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src={logo} alt="" />
        <h1>Sign in to Rove</h1>
        <p class="muted">Watch your jobs move, and move them.</p>
        {cause && (
          <Notice tone="warn" title="The server does not accept that token.">
            {cause}
          </Notice>
        )}
        <Field label="Token" value={text} onValue={edit} error={request.error?.message} isSecret />
        <button type="submit" class="button primary" aria-disabled={isPending}>
          {isPending && <span class="spinner" />}
          Sign in
        </button>
        <p class="hint">
          Open the link that <code>rove server</code> or <code>rove token link</code> prints, or ask
          the server's admin for a token.
        </p>
      </form>
      <a class="hint" href="/licenses.txt" target="_blank" rel="noopener">
        Licences
      </a>
    </main>
  );
}
