//! Reading a case, a page at a time.

use blackboard_proto::{Entry, ReadRequest, ReadResponse, limits::PAGE_BYTES, read_request::Start};
use prost::Message;

use crate::{
    ApplicationId, Fault, View, access::Reader, failure::Failure, keys, records::Case, revisions,
    view::Records,
};

pub fn read(
    view: &impl View,
    reader: &Reader,
    request: &ReadRequest,
) -> Result<ReadResponse, Failure> {
    let case = accessible(view, reader, &request.case_id)?;
    let after = match request.start {
        None => 0,
        Some(Start::AfterRevision(revision)) => revision,
        Some(Start::Newest(count)) => case.revision.saturating_sub(count.into()),
    };
    Ok(page(view, reader, &case, after, case.revision)?)
}

/// The head of a case that is neither expired nor erased.
pub fn accessible(view: &impl View, reader: &Reader, case_id: &str) -> Result<Case, Failure> {
    let case: Case = view.record(&keys::case(reader.application.id, case_id))?.unwrap_or_default();
    case.check_access(view.cluster()?.time_ms)?;
    Ok(case)
}

/// A page of the case as it was at revision `last`.
pub fn page(
    view: &impl View,
    Reader { application, .. }: &Reader,
    case: &Case,
    after: u64,
    last: u64,
) -> Result<ReadResponse, Fault> {
    let page_end = last.min(after.saturating_add(application.limits().page_entries().into()));
    let entries = entries(view, application.id, case, after, page_end, PAGE_BYTES)?;
    let reached = after + entries.len() as u64;
    Ok(ReadResponse {
        revision: last,
        entries,
        next_after_revision: (reached < last).then_some(reached),
        expires_at_ms: case.expires_at_ms,
    })
}

/// The entries after revision `after` and up to `last`, ending early once they reach `max_bytes`.
pub fn entries(
    view: &impl View,
    id: ApplicationId,
    case: &Case,
    after: u64,
    last: u64,
    max_bytes: usize,
) -> Result<Vec<Entry>, Fault> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    if after < last {
        revisions::visit(view, id, case, after, |position| {
            let entry: Entry = view.required(&keys::entry(id, position))?;
            bytes += entry.encoded_len();
            let more = entry.revision < last && bytes < max_bytes;
            entries.push(entry);
            Ok(more)
        })?;
    }
    Ok(entries)
}
