// The entries of one kind in a case. They never change, so each is fetched once.

const MOST_ENTRIES = 20_000;

/** @type {{name?: string, after: number, entries: Data[], isWhole: boolean}} */
let kept = { after: 0, entries: [], isWhole: true };

/**
 * Those up to the page's revision, oldest first. Of very many, it gives the newest.
 * @param {CasePage} page @param {string} kind
 */
export async function entriesOf({ call, caseId, revision, historyId }, kind) {
  const name = `${historyId} ${kind} ${caseId}`;
  if (kept.name !== name || (!kept.isWhole && revision < kept.after)) {
    kept = { name, after: 0, entries: [], isWhole: true };
  }
  const log = kept;
  while (log.after < revision) {
    const cursor = { case_id: caseId, after: log.after, filter: { kinds: [kind] } };
    const page = await call("poll", { cursor });
    if (page.cursor.after <= log.after) break;
    log.entries.push(
      ...page.entries.filter((it) => it.revision > log.after && it.revision <= revision),
    );
    log.after = Math.max(log.after, Math.min(page.cursor.after, revision));
    if (log.entries.splice(0, log.entries.length - MOST_ENTRIES).length) log.isWhole = false;
  }
  return { entries: log.entries.filter((it) => it.revision <= revision), isWhole: log.isWhole };
}
