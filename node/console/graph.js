// Tasks as a graph. Each stands to the right of all that it depends on.

import { h, svg } from "./dom.js";
import { changed } from "./routes.js";
import { clipped, duration } from "./words.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [208, 52, 44, 14, 4];
const CHARACTERS = 27;

/** Without dependencies among the tasks, the list says it all. @param {Data[]} tasks @param {number} [chosenId] */
export function graph(tasks, chosenId) {
  const byId = new Map(tasks.map((it) => [it.task_id, it]));
  const needs = (task) => task.terms.depends_on.flatMap((id) => byId.get(id) ?? []);
  if (!tasks.some((it) => needs(it).length)) return null;

  const [places, heights] = [new Map(), /** @type {number[]} */ ([])];
  const place = (task) => {
    if (!places.has(task)) {
      const column = Math.max(-1, ...needs(task).map((it) => place(it).column)) + 1;
      const row = heights[column] ?? 0;
      heights[column] = row + 1;
      places.set(task, {
        column,
        x: MARGIN + column * (WIDTH + GAP_X),
        y: MARGIN + row * (HEIGHT + GAP_Y),
      });
    }
    return places.get(task);
  };
  const boxes = tasks.map((it) => box(it, place(it), it.task_id === chosenId));
  const arrows = tasks.flatMap((task) => needs(task).map((it) => arrow(place(it), place(task))));
  const width = heights.length * (WIDTH + GAP_X) - GAP_X + 2 * MARGIN;
  const height = Math.max(...heights) * (HEIGHT + GAP_Y);
  return h(
    "div.graph",
    svg("svg", { width, height, role: "group", "aria-label": "The task graph" }, arrows, boxes),
  );
}

/** @param {Data} task @param {{x: number, y: number}} place @param {boolean} isChosen */
function box({ task_id, terms, state, holder, lease_expires_at_ms }, { x, y }, isChosen) {
  const lease = lease_expires_at_ms && duration(lease_expires_at_ms - Date.now());
  const standing = [state, holder && clipped(holder, 12), lease].filter(Boolean).join(" · ");
  return svg(
    `a.${state}`,
    { href: changed({ item: task_id }), "data-key": task_id, "aria-current": isChosen && "true" },
    svg("title", `Task ${task_id}: ${terms.title}`),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    // An inner drawing cuts off what is too wide for it.
    svg(
      "svg",
      { x: x + 10, y, width: WIDTH - 16, height: HEIGHT },
      svg("text", { y: 21 }, clipped(terms.title, CHARACTERS)),
      svg("text.standing", { y: 40 }, standing),
    ),
  );
}

/**
 * One that skips a column runs between the rows, so that it touches no other task.
 * @param {{x: number, y: number}} from @param {{x: number, y: number}} to
 */
function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const curve = (x, y, toY) => `C${x + GAP_X / 2} ${y} ${x + GAP_X / 3} ${toY} ${x + GAP_X} ${toY}`;
  const lane = y1 + ((y2 < y1 ? -1 : 1) * (HEIGHT + GAP_Y)) / 2;
  const way =
    x2 - x1 === GAP_X
      ? curve(x1, y1, y2)
      : `${curve(x1, y1, lane)}H${x2 - GAP_X}${curve(x2 - GAP_X, lane, y2)}`;
  return svg("path", { d: `M${x1} ${y1}${way}m-7 -4l6 4l-6 4` });
}
