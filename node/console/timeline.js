// A case's entries, newest first, a page at a time.

import { gather } from "./api.js";
import { chosen } from "./connections.js";
import { h } from "./dom.js";
import { entryRow } from "./entries.js";
import { list, pager } from "./parts.js";
import { number } from "./routes.js";

const ROWS = 40;

/** @type {Tab} */
export async function timeline(page) {
  const { route, revision } = page;
  const item = number(route.item);
  const last = Math.min(revision, number(route.until) ?? item ?? revision);
  const entries = await between(page, Math.max(0, last - ROWS), last);
  const entry = entries.find((it) => it.revision === item);
  const until = (value) => ({ until: value < revision ? value : "", item: "" });
  return [
    entry && (await chosen(page, entry.revision, h("ul", entryRow(entry, { isWhole: true })))),
    list(
      entries.reverse().map((it) => entryRow(it)),
      revision ? "Nothing is here." : "Nothing has been written yet.",
    ),
    pager({
      Newest: last < revision && until(revision),
      Newer: last < revision && until(last + ROWS),
      Older: last > ROWS && until(last - ROWS),
      Oldest: last > ROWS && until(ROWS),
    }),
  ];
}

/** @param {CasePage} page @param {number} after @param {number} last */
export async function between({ call, caseId }, after, last) {
  const read = async (after_revision) => {
    const page = await call("read", { case_id: caseId, after_revision, at: { revision: last } });
    return /** @type {[Data[], number]} */ ([page.entries, page.next_after_revision]);
  };
  return (await gather(read, last - after, after)).items;
}
