import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, asError } from "../api/client";
import { isTokenShaped, token, tokenInLink, turnedAway } from "../api/session";
import { Field } from "../components/Field";
import { Notice } from "../components/States";
import logo from "../logo.svg";
import { useTitle } from "../router";
import { useStore } from "../store";

export function SignInPage(): VNode {
  useTitle("Sign in");
  const [text, setText] = useState("");
  const [error, setError] = useState<string>();
  const cause = useStore(turnedAway);

  async function signIn(event: Event): Promise<void> {
    event.preventDefault();
    const given = tokenInLink(text.trim()) ?? text.trim();
    try {
      if (!isTokenShaped(given)) throw new Error("paste a token: it is one word, without spaces");
      await api.GET("/api/v1/me", { headers: { Authorization: `Bearer ${given}` } });
      turnedAway.set(undefined);
      token.set(given);
    } catch (thrown) {
      setError(asError(thrown).message);
    }
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={signIn}>
        <img src={logo} alt="" />
        <h1>Sign in to Rove</h1>
        <p class="muted">Watch your jobs move, and move them.</p>
        {cause && (
          <Notice tone="warn" title="The server does not accept that token.">
            {cause}
          </Notice>
        )}
        <Field label="Token" value={text} onValue={setText} error={error} isSecret />
        <button type="submit" class="button primary">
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
