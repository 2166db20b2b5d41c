//! Listing the cases of an application.

use blackboard_proto::{
    CaseSummary, Cursor, ListCasesRequest, ListCasesResponse, ListStoredCasesRequest,
    ListStoredCasesResponse, limits::PAGE_ENTRIES,
};

use crate::{
    ApplicationId, Fault, View,
    access::{Administrator, Reader},
    failure::Failure,
    history::History,
    keys,
    view::{Records, decode},
};

pub fn readable(
    view: &impl View,
    Reader { application, grants }: &Reader,
    ListCasesRequest { prefix, after_case_id, .. }: &ListCasesRequest,
) -> Result<ListCasesResponse, Failure> {
    let prefixes = grants.within(prefix);
    let (cases, next_after_case_id) = page(view, application.id, &prefixes, after_case_id)?;
    let cursor = Cursor {
        history_id: application.history_id(view.cluster()?.history_id),
        ..Cursor::prefix(prefix, application.counters(view)?.position)
    };
    Ok(ListCasesResponse { cases, next_after_case_id, cursor: Some(cursor) })
}

pub fn stored(
    view: &impl View,
    admin: Administrator,
    request: &ListStoredCasesRequest,
) -> Result<ListStoredCasesResponse, Failure> {
    let id = admin.application(view, &request.tenant, &request.application)?.id;
    let (cases, next_after_case_id) = page(view, id, &[&request.prefix], &request.after_case_id)?;
    Ok(ListStoredCasesResponse { cases, next_after_case_id })
}

/// The cases, and the ID to go on after if there are more.
fn page(
    view: &impl View,
    id: ApplicationId,
    prefixes: &[&str],
    after: &str,
) -> Result<(Vec<CaseSummary>, Option<String>), Fault> {
    let (now_ms, after) = (view.cluster()?.time_ms, keys::case(id, after));
    let mut found =
        prefixes.iter().flat_map(|it| view.scan(keys::after(&after, keys::cases(id, it))));
    let mut cases = Vec::new();
    for pair in found.by_ref().take(PAGE_ENTRIES) {
        let (key, value) = pair?;
        let case_id = keys::name(&key);
        let case = History::new(view, id, &case_id, decode(&value)?)?.head;
        cases.push(CaseSummary {
            case_id,
            revision: case.revision,
            updated_at_ms: case.updated_at_ms,
            expires_at_ms: case.expires_at_ms,
            expired: case.has_expired(now_ms),
            erased: case.erased,
        });
    }
    let more = cases.len() == PAGE_ENTRIES && found.next().is_some();
    let next = cases.last().filter(|_| more).map(|case| case.case_id.clone());
    Ok((cases, next))
}
