// Addresses. All of a page's state is in the fragment, as `#view?name=value`.

/** @returns {{name: string, route: Route}} */
export function current() {
  const [, name, query] = /^#?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { name: name || "overview", route: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} name @param {Data} [route] */
export function address(name, route = {}) {
  const given = Object.entries(route).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `#${name}?${new URLSearchParams(given)}` : `#${name}`;
}

/** This page, with some parameters changed. @param {Data} changes */
export function changed(changes) {
  const { name, route } = current();
  return address(name, { ...route, ...changes });
}

/** @param {string} caseId @param {Data} [route] */
export const caseAddress = (caseId, route) => address("case", { id: caseId, ...route });

/** Where an item of a search or of a connection is shown. @param {Data} item */
export function itemAddress({ case_id, kind, item_id, revision, title }) {
  const places = {
    artifact: { tab: "artifacts", path: title, version: revision },
    task: { tab: "tasks", item: item_id },
    finding: { tab: "findings", item: item_id },
    message: { tab: "messages", item: item_id },
  };
  return caseAddress(case_id, places[kind] ?? { item: revision });
}

/** @type {(text: string | undefined) => number | undefined} */
export const number = (text) => (/^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined);
