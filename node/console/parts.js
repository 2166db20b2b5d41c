// The small pieces that many views share.

import { h } from "./dom.js";
import { address, caseAddress, changed, current } from "./routes.js";
import { duration } from "./words.js";

const TONES = {
  good: "completed resolved captured leader serving answered",
  busy: "claimed working published",
  wary: "blocked review medium ask asserted unanswered unclaimed",
  bad: "failed rejected lost high critical silent unreachable",
};

/** @param {string} word @param {string} [title] */
export function badge(word, title) {
  const tone = Object.keys(TONES).find((it) => TONES[it].split(" ").includes(word));
  return h(`span.badge.${tone ?? "plain"}`, { title }, word);
}

/** An agent's name. The cluster's own entries have none. @param {string} agent */
export const name = (agent) => (agent ? h("bdi.name", agent) : h("em", "the cluster"));

/** @type {(href: string, ...text: Child[]) => Element} */
export const link = (href, ...text) => h("a", { href }, h("bdi", text));

/** @type {(caseId: string, route?: Data) => Element} */
export const caseLink = (caseId, route) => link(caseAddress(caseId, route), caseId);

/** @param {number} ms since 1970 */
export function time(ms) {
  const ago = Date.now() - ms;
  const words =
    Math.abs(ago) < 2000 ? "just now" : ago > 0 ? `${duration(ago)} ago` : `in ${duration(-ago)}`;
  return h("time", { title: new Date(ms).toLocaleString() }, words);
}

/** A row of small facts. @type {(...facts: Child[]) => Element} */
export const facts = (...all) =>
  h(
    "p.facts",
    all.map((it) => it && h("span", it)),
  );

/** What an agent wrote, with its line breaks. @param {string | undefined} text */
export function prose(text) {
  if (!text) return null;
  const isLong = text.length > 1000 || text.split("\n").length > 12;
  return isLong
    ? h("p.prose.long", { dir: "auto", tabindex: 0 }, text)
    : h("p.prose", { dir: "auto" }, text);
}

/** @type {(text: Child) => Element} */
export const empty = (text) => h("p.empty", text);

/** @type {(title: string, ...body: Child[]) => Element} */
export const section = (title, ...body) =>
  h("section", { "data-key": title }, h("h2", title), body);

/** @type {(rows: Element[], otherwise: Child) => Element} */
export const list = (rows, otherwise) => (rows.length ? h("ul.rows", rows) : empty(otherwise));

/** @param {string[]} heads @param {[string | number, ...Child[]][]} rows each with a key first */
export function table(heads, rows) {
  const row = ([key, ...cells]) =>
    h(
      "tr",
      { "data-key": key },
      cells.map((it) => h("td", it)),
    );
  const head = h(
    "tr",
    heads.map((it) => h("th", { scope: "col" }, it)),
  );
  return h("div.table", h("table", h("thead", head), h("tbody", rows.map(row))));
}

/** @type {(tiles: [string, Child][]) => Element} */
export const tiles = (all) =>
  h(
    "dl.tiles",
    all.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

/** Links of which one is in force. @type {(label: string, all: [Child, string, boolean][]) => Element} */
export const choices = (label, all) =>
  h(
    "nav.choices",
    { "aria-label": label },
    all.map(([text, href, isChosen]) => h("a", { href, "aria-current": isChosen && "true" }, text)),
  );

/** Links to other pages of a listing. One without changes is left out. @param {Record<string, Data | false>} pages */
export function pager(pages) {
  const links = Object.entries(pages).map(
    ([text, changes]) =>
      changes && h("a.button", { href: changed(changes), "data-key": text }, text),
  );
  return links.some(Boolean) && h("nav.pager", { "aria-label": "Pages" }, links);
}

/** A form whose fields become the page's parameters. @type {(kept: Data, ...fields: Child[]) => Element} */
export function filters(kept, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    location.hash = address(current().name, { ...kept, ...given });
  };
  return h("form.filters", { onsubmit }, fields);
}

/**
 * A form that does something, and then says what came of it.
 * @param {(fields: Data) => Promise<string>} perform @param {Child[]} fields
 */
export function action(perform, ...fields) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const form = event.target;
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      announce(await perform(Object.fromEntries(new FormData(form, event.submitter))));
      form.reset();
      dispatchEvent(new Event("acted"));
    } catch (error) {
      announce(/** @type {Error} */ (error).message, "bad");
    }
    form.ariaBusy = null;
  };
  return h("form.action", { onsubmit }, fields);
}

/** Bad news stays until it is dismissed. @param {string} text @param {"good" | "bad"} tone */
export function announce(text, tone = "good") {
  const dismiss = () => note.remove();
  const note = h(`p.${tone}`, text, tone === "bad" && h("button", { onclick: dismiss }, "Dismiss"));
  document.querySelector("#outcome")?.replaceChildren(note);
  if (tone === "good") setTimeout(dismiss, 4000);
}
