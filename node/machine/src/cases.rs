//! Cases: appending to one, reading one, and listing them.

use blackboard_proto::{
    Answer, CaseSummary, Code, Cursor, Entry, Error, Limits, ListCasesRequest, ListCasesResponse,
    ReadRequest, ReadResponse, WriteRequest, WriteResponse,
    change::Intent,
    entry::Body,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
    read_request::Start,
};
use prost::Message;

use crate::{
    ApplicationId, Fault, View, Wake,
    access::Agent,
    deadlines,
    failure::Failure,
    ids::{CaseNumber, OperationDigest, Position},
    keys, limits, observations,
    receipts::{self, Content},
    records::{Application, Case, Cluster},
    revisions,
    transaction::Transaction,
    view::{Records, decode},
};

impl Case {
    pub fn has_expired(&self, now_ms: u64) -> bool {
        self.expires_at_ms.is_some_and(|end_ms| end_ms <= now_ms)
    }

    fn check_access(&self, now_ms: u64) -> Result<(), Error> {
        if self.has_expired(now_ms) {
            let message = "the case has expired and its ID stays closed; start a new case";
            return Err(Error::new(Code::Expired, message));
        }
        Ok(())
    }

    fn check_revision(&self, expected: Option<u64>) -> Result<(), Error> {
        let current = self.revision;
        let Some(expected) = expected.filter(|&expected| expected != current) else {
            return Ok(());
        };
        let message = format!(
            "the case is at revision {current}, not {expected}; read it, decide again and retry"
        );
        Err(Error { current_revision: Some(current), ..Error::new(Code::Stale, message) })
    }

    /// A lifetime counts from the first entry, so later changes of the limit leave it alone.
    fn lifetime_ms(&self, explicit: Limits) -> Option<u64> {
        let applicable = if self.standing { explicit } else { limits::effective(explicit) };
        applicable.case_lifetime_ms.filter(|&lifetime_ms| lifetime_ms > 0)
    }
}

/// Refusals come in a fixed order: receipt, expiry, limits, and the guard last.
pub fn write(
    state: &mut Transaction<impl View>,
    author: &Agent,
    request: WriteRequest,
) -> Result<Answer, Failure> {
    let WriteRequest { case_id, operation_id, expected_revision, changes } = request;
    let intents: Option<Vec<Intent>> = changes.into_iter().map(|change| change.intent).collect();
    let intents = intents.ok_or_else(|| Fault::Undecodable("a change in the log".into()))?;
    let mut content = Content::default();
    for Intent::Publish(observation) in &intents {
        observations::hash(observation, &mut content);
    }

    let mut application: Application = state.required(&keys::application(author.application))?;
    let mut case = state.record(&keys::case(author.application, &case_id))?.unwrap_or_else(|| {
        application.last_case_number += 1;
        Case { number: application.last_case_number, ..Case::default() }
    });
    let operation = OperationDigest::of(author.name, &operation_id);
    let receipt_key = keys::case_receipt(author.application, CaseNumber(case.number), operation);
    if case.may_have_receipt(operation)
        && let Some(answer) = receipts::recall(state, &receipt_key, &content)?
    {
        return Ok(answer);
    }
    let now_ms = state.now_ms;
    case.check_access(now_ms)?;
    let limits = limits::effective(application.limits);
    let bodies = (intents.into_iter())
        .map(|Intent::Publish(it)| observations::publish(it, &mut case, limits, now_ms))
        .collect::<Result<Vec<Body>, Error>>()?;
    case.check_revision(expected_revision)?;

    if case.revision == 0
        && let Some(lifetime_ms) = case.lifetime_ms(application.limits)
    {
        let end_ms = now_ms.saturating_add(lifetime_ms);
        case.expires_at_ms = Some(end_ms);
        deadlines::schedule(state, end_ms, author.application, &case_id);
    }
    let first_position = application.position + 1;
    let mut entry = Entry {
        case_id,
        author: author.name.to_owned(),
        operation_id,
        recorded_at_ms: now_ms,
        ..Entry::default()
    };
    for body in bodies {
        entry.body = Some(body);
        append(state, author.application, &mut application, &mut case, &mut entry);
    }
    case.note_receipt(operation);
    state.put(keys::case(author.application, &entry.case_id), &case);
    state.put(keys::application(author.application), &application);
    let positions = first_position..application.position + 1;
    state.wakes.push(Wake { application: author.application, case_id: entry.case_id, positions });
    let receipt = WriteResponse {
        revision: case.revision,
        position: application.position,
        recorded_at_ms: now_ms,
        expires_at_ms: case.expires_at_ms,
    };
    Ok(receipts::keep(state, receipt_key, content, receipt))
}

/// Gives `entry` the next revision and position, and stores it.
fn append(
    state: &mut Transaction<impl View>,
    id: ApplicationId,
    application: &mut Application,
    case: &mut Case,
    entry: &mut Entry,
) {
    application.position += 1;
    revisions::add(state, id, case, Position(application.position));
    case.updated_at_ms = entry.recorded_at_ms;
    (entry.revision, entry.position) = (case.revision, application.position);
    state.put(keys::entry(id, Position(entry.position)), entry);
}

pub fn read(
    view: &impl View,
    reader: &Agent,
    request: &ReadRequest,
) -> Result<ReadResponse, Failure> {
    let case = accessible(view, reader, &request.case_id)?;
    let after = match request.start {
        None => 0,
        Some(Start::AfterRevision(revision)) => revision,
        Some(Start::Newest(count)) => case.revision.saturating_sub(count.into()),
    };
    Ok(page(view, reader.application, &case, after, case.revision)?)
}

/// A page of the case as it was at revision `last`.
pub fn read_between(
    view: &impl View,
    reader: &Agent,
    case_id: &str,
    after: u64,
    last: u64,
) -> Result<ReadResponse, Failure> {
    let case = accessible(view, reader, case_id)?;
    Ok(page(view, reader.application, &case, after, last)?)
}

/// The head of a case that has not expired.
pub fn accessible(view: &impl View, reader: &Agent, case_id: &str) -> Result<Case, Failure> {
    let case: Case = view.record(&keys::case(reader.application, case_id))?.unwrap_or_default();
    case.check_access(view.required::<Cluster>(&keys::cluster())?.time_ms)?;
    Ok(case)
}

fn page(
    view: &impl View,
    id: ApplicationId,
    case: &Case,
    after: u64,
    last: u64,
) -> Result<ReadResponse, Fault> {
    let application: Application = view.required(&keys::application(id))?;
    let page_entries = limits::effective(application.limits).page_entries();
    let page_end = last.min(after.saturating_add(page_entries.into()));
    let entries = entries(view, id, case, after, page_end, PAGE_BYTES)?;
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

pub fn list(
    view: &impl View,
    reader: &Agent,
    request: &ListCasesRequest,
) -> Result<ListCasesResponse, Failure> {
    let cluster: Cluster = view.required(&keys::cluster())?;
    let application: Application = view.required(&keys::application(reader.application))?;
    let mut found =
        view.scan(keys::cases(reader.application, &request.prefix, &request.after_case_id));
    let mut cases = Vec::new();
    for pair in found.by_ref().take(PAGE_ENTRIES) {
        let (key, value) = pair?;
        let case: Case = decode(&value)?;
        cases.push(CaseSummary {
            case_id: keys::case_id(&key),
            revision: case.revision,
            updated_at_ms: case.updated_at_ms,
            expires_at_ms: case.expires_at_ms,
            expired: case.has_expired(cluster.time_ms),
        });
    }
    let more = cases.len() == PAGE_ENTRIES && found.next().is_some();
    let cursor = Cursor::prefix(&request.prefix, application.position);
    Ok(ListCasesResponse {
        next_after_case_id: cases.last().filter(|_| more).map(|case| case.case_id.clone()),
        cases,
        cursor: Some(Cursor { history_id: cluster.history_id, ..cursor }),
    })
}
