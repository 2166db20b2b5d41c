// A case's artifacts, with the history of one and what each version changed.

import { gather } from "./api.js";
import { connections } from "./connections.js";
import { h } from "./dom.js";
import { choices, empty, facts, filters, name, pager, section, time } from "./parts.js";
import { changed, number } from "./routes.js";
import { size } from "./words.js";

/** @type {Tab} */
export async function artifacts(page) {
  const { call, caseId, revision, route } = page;
  const request = { case_id: caseId, prefix: route.prefix, at: { revision } };
  const fetchPage = async (start) => {
    const { entries, next_page } = await call("list_artifacts", { ...request, page: start });
    return /** @type {[Data[], string]} */ ([entries, next_page]);
  };
  const { items, next } = await gather(fetchPage, 1, route.page);
  const path = route.path ?? items[0]?.artifact.path;
  if (!path && !route.prefix) return empty("There are no artifacts at this revision.");
  const paths = items.map(
    ({ artifact: it }) =>
      /** @type {[Child, string, boolean]} */ ([
        h("bdi", it.path),
        changed({ path: it.path, version: "" }),
        it.path === path,
      ]),
  );
  const prefix = h("input", {
    name: "prefix",
    value: route.prefix,
    placeholder: "Paths that start with…",
    "aria-label": "Path prefix",
  });
  return h(
    "div.split",
    h(
      "div.paths",
      filters({ id: caseId, tab: "artifacts", at: route.at }, prefix),
      choices("Artifacts", paths),
      pager({ First: !!route.page && { page: "" }, More: !!next && { page: next } }),
    ),
    path ? await artifact(page, path) : empty("No path starts with that."),
  );
}

/** @param {CasePage} page @param {string} path */
async function artifact(page, path) {
  const { call, caseId, route } = page;
  const wanted = Math.min(page.revision, number(route.version) ?? Infinity);
  const versionsAt = (revision) =>
    call("list_versions", { case_id: caseId, path, at: { revision } });
  let history = await versionsAt(page.revision);
  if (history.next_at_revision >= wanted) history = await versionsAt(wanted);
  const entry = history.entries.find((it) => it.revision <= wanted);
  if (!entry) return empty([h("bdi", path), " has no version at this revision."]);

  const { revision } = entry;
  const request = { case_id: caseId, path, at: { revision } };
  const isDiff = route.show === "changes" || entry.artifact.deleted;
  const content = isDiff
    ? differences(
        (await call("diff_artifact", { ...request, since: { revision: revision - 1 } })).diff,
      )
    : entry.artifact.format === "bytes"
      ? empty("These are bytes, not text.")
      : h("pre", { tabindex: 0 }, (await call("read_artifact", request)).content);
  const versions = history.entries.map((it) => [
    [`version ${it.revision} `, facts(...about(it))],
    changed({ path, version: it.revision }),
    it === entry,
  ]);
  return h(
    "article.artifact",
    h("h2", h("bdi", path)),
    h(
      "div.tabs",
      choices("What to show", [
        ["content", changed({ show: "" }), !isDiff],
        ["changes", changed({ show: "changes" }), isDiff],
      ]),
      facts(`version ${revision}`, ...about(entry)),
    ),
    content,
    await connections(page, revision),
    section(
      "History",
      h("div.versions", choices("Versions", versions)),
      pager({ Older: !!history.next_at_revision && { path, version: history.next_at_revision } }),
    ),
  );
}

/** @type {(entry: Data) => Child[]} */
const about = ({ author, recorded_at_ms, artifact }) => [
  name(author),
  time(recorded_at_ms),
  artifact.deleted ? "deleted" : size(artifact.size),
];

/** One element for each run of like lines, after the two that name the sides. @param {string} diff */
function differences(diff) {
  if (!diff) return empty("This version changed nothing.");
  /** @type {[string, string[]][]} */
  const runs = [];
  for (const line of diff.replace(/\n$/, "").split("\n").slice(2)) {
    const tag = { "+": "ins", "-": "del", "@": "span.dim" }[line[0]] ?? "span";
    const last = runs.at(-1);
    if (last && last[0] === tag) last[1].push(line);
    else runs.push([tag, [line]]);
  }
  return h(
    "pre.diff",
    { tabindex: 0 },
    runs.map(([tag, lines]) => h(tag, lines.join("\n"))),
  );
}
