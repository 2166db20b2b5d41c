//! What a subscriber sees: the stored entries after its cursor. Waiting is the node's business.

use blackboard_proto::{
    Code, Cursor, Entry, PollRequest, PollResponse,
    cursor::Scope,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
};

use crate::{
    ApplicationId, Fault, View,
    access::Agent,
    cases,
    failure::{Failure, refusal},
    ids::Position,
    keys,
    records::{Application, Case, Cluster},
    view::{Records, decode},
};

pub fn poll(
    view: &impl View,
    reader: &Agent,
    request: &PollRequest,
) -> Result<PollResponse, Failure> {
    let cluster: Cluster = view.required(&keys::cluster())?;
    let Cursor { scope, after, history_id } = request.cursor.clone().unwrap_or_default();
    if history_id != 0 && history_id != cluster.history_id {
        let message = "the cursor comes from another cluster, or from before this one was rebuilt; \
                       read again and start from a new cursor";
        return Err(refusal(Code::HistoryChanged, message));
    }
    let max_bytes = match request.max_bytes as usize {
        0 => PAGE_BYTES,
        wanted => wanted.min(PAGE_BYTES),
    };
    let (entries, after, newest) = match &scope {
        Some(Scope::CaseId(case_id)) => {
            let case = cases::accessible(view, reader, case_id)?;
            let last = after.saturating_add(PAGE_ENTRIES as u64);
            let entries = cases::entries(view, reader.application, &case, after, last, max_bytes)?;
            let reached = after + entries.len() as u64;
            (entries, reached, case.revision)
        }
        Some(Scope::CasePrefix(prefix)) => {
            let id = reader.application;
            let newest = view.required::<Application>(&keys::application(id))?.position;
            let (entries, reached) =
                under_prefix(view, id, prefix, after, newest, cluster.time_ms, max_bytes)?;
            (entries, reached, newest)
        }
        None => unreachable!("a checked cursor has a scope"),
    };
    let cursor = Cursor { scope, after, history_id: cluster.history_id };
    Ok(PollResponse { entries, cursor: Some(cursor), more: after < newest })
}

/// Looks through one page of the application's entries, so that the work is bounded however few
/// of them match. Returns those that do, and the position that it reached.
fn under_prefix(
    view: &impl View,
    id: ApplicationId,
    prefix: &str,
    after: u64,
    newest: u64,
    now_ms: u64,
    max_bytes: usize,
) -> Result<(Vec<Entry>, u64), Fault> {
    let (mut entries, mut reached, mut bytes) = (Vec::new(), after, 0);
    if after >= newest {
        return Ok((entries, reached));
    }
    let unseen = keys::entry(id, Position(after + 1))..keys::entry(id, Position(newest + 1));
    for pair in view.scan(unseen).take(PAGE_ENTRIES) {
        let (_, value) = pair?;
        let entry: Entry = decode(&value)?;
        reached = entry.position;
        if entry.case_id.starts_with(prefix)
            && !view.required::<Case>(&keys::case(id, &entry.case_id))?.has_expired(now_ms)
        {
            entries.push(entry);
        }
        bytes += value.len();
        if bytes >= max_bytes {
            break;
        }
    }
    Ok((entries, reached))
}
