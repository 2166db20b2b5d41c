// Numbers, sizes and times, as people read them.

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

/** @type {(value: number) => string} */
export const figure = (value) => Math.round(value).toLocaleString("en");

/** @type {(value: number, one: string, many?: string) => string} */
export const count = (value, one, many = `${one}s`) =>
  `${figure(value)} ${value === 1 ? one : many}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

/** @param {number} ms */
export function duration(ms) {
  const [unit, length] = UNITS.find(([, it]) => ms >= 2 * it) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(ms / length))} ${unit}`;
}

/** @type {(text: string, most: number) => string} */
export const clipped = (text, most) =>
  text.length > most
    ? `${text
        .slice(0, most)
        .toWellFormed()
        .replace(/\ufffd$/, "")}…`
    : text;
