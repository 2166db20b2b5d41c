// The console. The address names a view, a view turns answers from `/v1` into elements, and
// `live.js` runs it again when something happens. It has no rules of its own: the node checks all.

import { agents } from "./agents.js";
import { Refusal, caller } from "./api.js";
import { caseView } from "./case.js";
import { cases } from "./cases.js";
import { cluster } from "./cluster.js";
import { h, update } from "./dom.js";
import { allFindings } from "./findings.js";
import { follow, report } from "./live.js";
import { overview } from "./overview.js";
import { announce, choices, name as agentName } from "./parts.js";
import { address, current } from "./routes.js";
import { search } from "./search.js";
import { sessionOf, signIn, signInPage, signOut } from "./session.js";

/** @type {Map<string, View>} */
const VIEWS = new Map(
  Object.entries({
    overview,
    cases,
    case: caseView,
    agents,
    findings: allFindings,
    search,
    cluster,
  }),
);
const MENU = ["Overview", "Cases", "Agents", "Findings", "Search", "Cluster"];

const [header, main] = /** @type {NodeListOf<HTMLElement>} */ (
  document.querySelectorAll("body > header, main")
);
let leaving = new AbortController();
/** The view and the case on the screen. Within them, a redrawing keeps the focus. */
let place = "";

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { name, route } = current();
  if (name === "sign-in") return signInByLink();
  const role = name === "cluster" ? "operator" : "agent";
  const session = sessionOf(role);
  drawHeader(name);
  if (!session) return draw(signInPage(role), `sign-in ${role}`);
  const page = {
    route,
    call: caller(session.token, signal),
    act: caller(session.token),
    me: session.me,
  };
  try {
    await follow(
      VIEWS.get(name) ?? overview,
      page,
      (it) => draw(it, `${name} ${route.id}`),
      signal,
    );
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    report();
    if (error instanceof Refusal && error.code === "UNAUTHENTICATED") {
      signOut(role);
      announce(`You are signed out: ${message}`, "bad");
      return show();
    }
    const body = h("section.card", h("h1", "This cannot be shown"), h("p", message));
    draw({ title: "Refused", body }, "refusal");
  }
}

/** `blackboard console` sends the browser here. The tokens leave the address before all else. */
async function signInByLink() {
  const tokens = new URLSearchParams(location.hash.split("?")[1]).getAll("token");
  history.replaceState(null, "", address("overview"));
  await Promise.all(tokens.map(signIn)).catch((error) => announce(error.message, "bad"));
  show();
}

/** @param {Drawing} drawing @param {string} newPlace */
function draw({ title, body }, newPlace) {
  document.title = `${title} · Blackboard`;
  if (newPlace === place) return update(main, body);
  place = newPlace;
  main.replaceChildren();
  update(main, body);
  scrollTo(0, 0);
  const first = /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main);
  first.focus({ preventScroll: true });
}

/** @param {string} shown */
function drawHeader(shown) {
  const token = (sessionOf("agent") ?? sessionOf("operator"))?.me.token;
  const isShown = (view) => view === (shown === "case" ? "cases" : shown);
  const leave = () => {
    signOut("agent", "operator");
    // Nothing that was read stays in memory.
    location.reload();
  };
  update(header, [
    h("span.brand", h("img", { src: "/console/icon.svg", alt: true }), "Blackboard"),
    choices(
      "Pages",
      MENU.map((it) => [it, address(it.toLowerCase()), isShown(it.toLowerCase())]),
    ),
    token &&
      h(
        "span.who",
        agentName(token.name),
        token.application && h("bdi.dim", `${token.tenant} / ${token.application}`),
        h("button", { onclick: leave }, "Sign out"),
      ),
  ]);
}

addEventListener("hashchange", show);
addEventListener("acted", show);
addEventListener("keydown", (event) => {
  const isTyping = /** @type {Element} */ (event.target).matches(
    "input:not([type=range]), textarea, select",
  );
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (current().name === "search") main.querySelector("input")?.focus();
  else location.hash = "search";
});
show();
