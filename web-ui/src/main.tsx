import { render } from "preact";
import { App } from "./App";
import { takeTokenFromLink } from "./api/signIn";
import { ignoreDoubleClicks } from "./components/RequestButton";
import { followLinks } from "./router";
import "./styles/index.css";

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
followLinks();
ignoreDoubleClicks();

const root = document.getElementById("app");
if (root) render(<App />, root);
