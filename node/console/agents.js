// The application's agents and people, and whether each is there.

import { h } from "./dom.js";
import { badge, empty, name, table } from "./parts.js";
import { duration } from "./words.js";

/** @type {View} */
export async function agents({ call }) {
  const all = byPresence((await call("list_agents")).agents);
  const rows = all.map(
    (it) =>
      /** @type {[string, ...Child[]]} */ ([
        it.name,
        name(it.name),
        presence(it),
        it.claims,
        lastCall(it),
        it.capabilities.join(", "),
        it.description,
      ]),
  );
  const heads = ["Name", "Presence", "Claims", "Last call", "Capabilities", "Description"];
  const legend = h(
    "p.dim",
    "An agent is working while it holds a claim or makes calls, waiting while it waits for something to happen, and lost after a minute of neither.",
  );
  return {
    title: "Agents",
    body: [
      h("h1", "Agents"),
      rows.length ? table(heads, rows) : empty("There are no agents."),
      legend,
    ],
  };
}

/** @type {(agents: Data[]) => Data[]} */
export const byPresence = (all) =>
  ["working", "waiting", "lost"].flatMap((state) => all.filter((it) => it.presence === state));

/** A person who is away is no fault. @type {(agent: Data) => Element} */
export const presence = (it) => badge(it.person ? "person" : it.presence);

/** @type {(agent: Data) => string} */
export const lastCall = ({ silent_ms }) =>
  silent_ms === undefined
    ? "not seen"
    : silent_ms < 2000
      ? "just now"
      : `${duration(silent_ms)} ago`;
