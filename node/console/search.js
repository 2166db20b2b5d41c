// Searching the application.

import { h } from "./dom.js";
import { badge, caseLink, facts, filters, link, list, name, pager, time } from "./parts.js";
import { itemAddress, number } from "./routes.js";

const HITS = 20;
const MOST_SKIPPED = 1000;
const HOUR_MS = 3_600_000;
const KINDS = {
  "": "Anything",
  observation: "Observations",
  artifact: "Artifacts",
  finding: "Findings",
  task: "Tasks",
  message: "Messages",
};
const HOURS = { "": "Any time", 1: "The last hour", 24: "The last day", 168: "The last week" };

/** @type {View} */
export async function search(page) {
  const { route } = page;
  const field = (label, key) => h("label", label, h("input", { name: key, value: route[key] }));
  const select = (label, key, options) =>
    h(
      "label",
      label,
      h(
        "select",
        { name: key },
        Object.keys(options)
          .sort((a, b) => Number(!b) - Number(!a))
          .map((it) =>
            h("option", { value: it || true, selected: it === (route[key] ?? "") }, options[it]),
          ),
      ),
    );
  const query = {
    name: "query",
    type: "search",
    value: route.query,
    required: true,
    autofocus: true,
    placeholder: 'Words, paths, or "an exact phrase"',
  };
  const form = filters(
    {},
    h("label.wide", "Search for", h("input", query)),
    select("Kind", "kind", KINDS),
    select("When", "hours", HOURS),
    field("Case", "case"),
    field("Author", "author"),
    h("button.primary", "Search"),
  );
  return {
    title: "Search",
    body: [h("h1", "Search"), form, route.query && (await results(page))],
    isStill: true,
  };
}

/** @param {Page} page */
async function results({ call, route }) {
  const [skip, hours] = [number(route.skip) ?? 0, number(route.hours)];
  const request = {
    query: route.query,
    case_id: route.case,
    kinds: route.kind ? [route.kind] : [],
    author: route.author,
    since_ms: hours && Date.now() - hours * HOUR_MS,
    limit: HITS,
    skip,
  };
  // A refusal leaves the form in place, so that the person can mend the search.
  const found = await call("search", request).catch((error) => {
    if (error.willPass || error.code === "UNAUTHENTICATED") throw error;
    return /** @type {Data} */ ({ hits: [], refusal: error.message });
  });
  return [
    found.note && h("p.dim", `${found.words_only ? "By words only" : "Note"}: ${found.note}`),
    list(found.hits.map(hitRow), found.refusal ?? "Nothing matches."),
    pager({
      Previous: skip > 0 && { skip: Math.max(0, skip - HITS) },
      Next: found.more && skip + HITS <= MOST_SKIPPED && { skip: skip + HITS },
    }),
  ];
}

/** @param {Data} hit */
function hitRow({ item, snippet, highlights, by_meaning_only }) {
  const bytes = new TextEncoder().encode(snippet);
  const text = (start, end) => new TextDecoder().decode(bytes.subarray(start, end));
  const marked = highlights.map(({ start, end }, index) => [
    text(highlights[index - 1]?.end ?? 0, start),
    h("mark", text(start, end)),
  ]);
  return h(
    "li",
    h(
      "p",
      badge(item.kind),
      item.state && [" ", badge(item.state)],
      " ",
      link(
        itemAddress(item),
        item.kind === "message" ? `to ${item.title}` : item.title || `revision ${item.revision}`,
      ),
    ),
    snippet && h("p.snippet", { dir: "auto" }, marked, text(highlights.at(-1)?.end ?? 0)),
    facts(
      caseLink(item.case_id),
      name(item.author),
      time(item.recorded_at_ms),
      by_meaning_only && "near in meaning",
    ),
  );
}
