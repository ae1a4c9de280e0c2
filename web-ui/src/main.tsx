import { render } from "preact";
import { App } from "./App";
import { takeTokenFromLink } from "./api/session";
import { followLinks } from "./router";
import "./styles/index.css";

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
followLinks();

const root = document.getElementById("app");
if (root) render(<App />, root);
