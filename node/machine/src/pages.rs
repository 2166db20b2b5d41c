//! Reading a case, a page at a time.

use blackboard_proto::{Entry, ReadRequest, ReadResponse, limits::PAGE_BYTES, read_request::Start};
use prost::Message;

use crate::{Fault, View, access::Reader, failure::Failure, history::History};

pub fn read(
    view: &impl View,
    reader: &Reader,
    request: &ReadRequest,
) -> Result<ReadResponse, Failure> {
    let history = History::for_reader(view, reader, &request.case_id)?;
    let last = history.revision_at(view, &request.at)?;
    let after = match request.start {
        None => 0,
        Some(Start::AfterRevision(revision)) => revision,
        Some(Start::Newest(count)) => last.saturating_sub(count.into()),
    };
    Ok(page(view, reader, &history, after, last)?)
}

/// A page of the case as it was at revision `last`.
pub fn page(
    view: &impl View,
    Reader { application, .. }: &Reader,
    history: &History,
    after: u64,
    last: u64,
) -> Result<ReadResponse, Fault> {
    let page_end = last.min(after.saturating_add(application.limits().page_entries().into()));
    let entries = entries(view, history, after, page_end, PAGE_BYTES, Ok)?;
    let reached = after + entries.len() as u64;
    Ok(ReadResponse {
        revision: last,
        entries,
        next_after_revision: (reached < last).then_some(reached),
        expires_at_ms: history.head.expires_at_ms,
    })
}

/// The entries after revision `after` and up to `last`, each as `complete` makes it, ending early once
/// they reach `max_bytes`.
pub fn entries(
    view: &impl View,
    history: &History,
    after: u64,
    last: u64,
    max_bytes: usize,
    complete: impl Fn(Entry) -> Result<Entry, Fault>,
) -> Result<Vec<Entry>, Fault> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    history.visit(view, after, last, |entry| {
        let entry = complete(entry)?;
        bytes += entry.encoded_len();
        entries.push(entry);
        Ok(bytes < max_bytes)
    })?;
    Ok(entries)
}
