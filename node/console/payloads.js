// Payloads as they were written. Parsing one would reorder its keys and rewrite its numbers.

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;
/** The fields that hold a payload, each after the field that holds its message. */
const PLACES = ['"observation""arguments"', '"observation""result"', '"opening""metadata"'];
const STEPS = { "{": 1, "[": 1, "}": -1, "]": -1 };

/** An answer's JSON, with each payload turned into a string that holds it. @param {string} text */
export function withPayloadsQuoted(text) {
  if (!/"observation"|"opening"/.test(text)) return text;
  const [tokens, keys] = [text.match(TOKENS) ?? [], [""]];
  const parts = [];
  for (let at = 0, depth = 0; at < tokens.length; at++) {
    const token = tokens[at];
    parts.push(token);
    depth += STEPS[token] ?? 0;
    if (token !== ":") continue;
    keys[depth] = tokens[at - 1];
    if (!PLACES.includes(keys[depth - 1] + keys[depth])) continue;
    const [start, outside] = [at + 1, depth];
    do depth += STEPS[tokens[++at]] ?? 0;
    while (depth > outside && at < tokens.length);
    parts.push(JSON.stringify(tokens.slice(start, at + 1).join("")));
  }
  return parts.join("");
}

/** With one member on each line. @param {string} payload */
export function indented(payload) {
  let depth = 0;
  /** @type {(token: string, at: number, tokens: string[]) => string} */
  const spaced = (token, at, tokens) => {
    const [before, step] = [STEPS[tokens[at - 1]] ?? 0, STEPS[token] ?? 0];
    depth += Number(before > 0) - Number(step < 0);
    const startsLine = tokens[at - 1] === "," || before > 0 !== step < 0;
    return (startsLine ? `\n${"  ".repeat(depth)}` : "") + (token === ":" ? ": " : token);
  };
  return [...(payload.match(TOKENS) ?? [])].map(spaced).join("");
}
