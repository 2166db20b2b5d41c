// The item that a person has chosen, with what it points to and what points to it.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { caseLink, link } from "./parts.js";
import { changed, itemAddress } from "./routes.js";

/** Outgoing, then incoming. */
const RELATIONS = {
  cites: ["Cites", "Cited by"],
  depends_on: ["Depends on", "Needed by"],
  produced: ["Produced", "Produced by"],
  follows: ["Follows", "Followed by"],
};

/** @param {CasePage} page @param {number} revision @param {Child} content */
export async function chosen(page, revision, content) {
  const close = h("a.close", { href: changed({ item: "" }) }, "Close");
  const attributes = { "data-key": `chosen ${revision}`, "aria-label": "The chosen item" };
  return h("section.card.chosen", attributes, close, content, await connections(page, revision));
}

/** They are as of now, so a past revision shows none. @param {CasePage} page @param {number} revision */
export async function connections({ call, caseId, isPast }, revision) {
  if (isPast) return null;
  let found;
  try {
    found = await call("get_connections", { case_id: caseId, revision, wait_ms: 300 });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.willPass && h("p.dim", `Its connections are not ready: ${error.message}`);
  }
  const row =
    (direction) =>
    ({ relation, item }) =>
      h(
        "li",
        h("span.dim", `${RELATIONS[relation][direction]} ${item.kind} ${item.item_id} `),
        link(itemAddress(item), item.title),
        item.case_id !== caseId && [" in ", caseLink(item.case_id)],
      );
  const rows = [...found.outgoing.map(row(0)), ...found.incoming.map(row(1))];
  return (
    rows.length > 0 &&
    h("ul.connections", rows, found.more_incoming && h("li.dim", "and older ones"))
  );
}
