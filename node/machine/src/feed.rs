//! What a subscriber sees: the stored entries after its cursor. Waiting is the node's business.

use blackboard_proto::{
    Code, Cursor, Entry, Grants, PollRequest, PollResponse,
    cursor::Scope,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
};

use crate::{
    Fault, View,
    access::Reader,
    failure::{Failure, refusal},
    forks,
    history::History,
    ids::Position,
    keys, pages,
    view::{Records, decode},
};

/// The one case that a poll follows, unless it follows a prefix.
pub fn case_of(request: &PollRequest) -> Option<&str> {
    match request.cursor.as_ref()?.scope.as_ref()? {
        Scope::CaseId(case_id) => Some(case_id),
        Scope::CasePrefix(_) => None,
    }
}

pub fn poll(
    view: &impl View,
    reader: &Reader,
    request: &PollRequest,
) -> Result<PollResponse, Failure> {
    let cluster = view.cluster()?;
    let history_id = reader.application.history_id(cluster.history_id);
    let Cursor { scope, after, history_id: given, filter } =
        request.cursor.clone().unwrap_or_default();
    if given != 0 && given != history_id {
        let message = "the cursor comes from another cluster or application, or from before this \
                       one was rebuilt; read again and start from a new cursor";
        return Err(refusal(Code::HistoryChanged, message));
    }
    let max_bytes = match request.max_bytes as usize {
        0 => PAGE_BYTES,
        wanted => wanted.min(PAGE_BYTES),
    };
    // However few entries match or are left, a page looks at no more than this.
    let page_end = after.saturating_add(PAGE_ENTRIES as u64);
    let (mut entries, after, newest) = match &scope {
        Some(Scope::CaseId(case_id)) => {
            let history = History::for_reader(view, reader, case_id)?;
            let entries = pages::entries(view, &history, after, page_end, max_bytes, Ok)?;
            let reached = after + entries.len() as u64;
            (entries, reached, history.head.revision)
        }
        Some(Scope::CasePrefix(prefix)) => {
            check_prefix(reader.grants, prefix)?;
            let newest = reader.application.counters(view)?.position;
            let last = page_end.min(newest);
            let (entries, reached) =
                between(view, reader, after, last, max_bytes, |it| it.case_id.starts_with(prefix))?;
            (entries, reached, newest)
        }
        None => unreachable!("a checked cursor has a scope"),
    };
    entries.retain(|entry| filter.as_ref().is_none_or(|it| it.passes(entry)));
    let cursor = Cursor { scope, after, history_id, filter };
    Ok(PollResponse { entries, cursor: Some(cursor), more: after < newest })
}

pub fn check_prefix(grants: &Grants, prefix: &str) -> Result<(), Failure> {
    let own = &grants.case_prefixes;
    if !grants.cover(prefix) && !own.iter().any(|it| it.starts_with(prefix)) {
        let message =
            format!("no case under this prefix is the agent's; use one such as {:?}", own[0]);
        return Err(refusal(Code::Denied, message));
    }
    Ok(())
}

/// Looks through the application's entries up to position `last`. Returns those that are wanted and
/// that the reader may see, and the position that it reached.
pub fn between(
    view: &impl View,
    reader: &Reader,
    after: u64,
    last: u64,
    max_bytes: usize,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Result<(Vec<Entry>, u64), Fault> {
    let (id, mut entries, mut bytes) = (reader.application.id, Vec::new(), 0);
    if after >= last {
        return Ok((entries, after));
    }
    for pair in view.scan(keys::entry(id, Position(after + 1))..keys::entry(id, Position(last + 1)))
    {
        let (_, value) = pair?;
        let entry: Entry = decode(&value)?;
        let position = entry.position;
        if is_wanted(&entry) {
            entries.extend(shown(view, reader, entry)?);
        }
        bytes += value.len();
        if bytes >= max_bytes {
            return Ok((entries, position));
        }
    }
    Ok((entries, last))
}

/// The same, from position `last` back toward `after`, for as much as one page looks at. Returns the
/// position that it would have looked at next, or `after`.
pub fn backward(
    view: &impl View,
    reader: &Reader,
    after: u64,
    last: u64,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Result<(Vec<Entry>, u64), Fault> {
    let (mut entries, mut bytes, mut positions) = (Vec::new(), 0, (after + 1..=last).rev());
    for position in positions.by_ref().take(PAGE_ENTRIES) {
        let Some(entry) =
            view.record::<Entry>(&keys::entry(reader.application.id, Position(position)))?
        else {
            continue;
        };
        bytes += prost::Message::encoded_len(&entry);
        if is_wanted(&entry) {
            entries.extend(shown(view, reader, entry)?);
        }
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok((entries, positions.next().unwrap_or(after)))
}

/// The entry as the reader may see it, if it may.
fn shown(view: &impl View, reader: &Reader, mut entry: Entry) -> Result<Option<Entry>, Fault> {
    let is_open = || {
        let history = History::load(view, reader.application.id, &entry.case_id)?;
        Ok(history.head.check_access(view.cluster()?.time_ms).is_ok())
    };
    if !(reader.grants.cover(&entry.case_id) && (entry.is_erasure() || is_open()?)) {
        return Ok(None);
    }
    forks::hide_others(&mut entry, reader.grants);
    Ok(Some(entry))
}
