//! Appending to a case.

use blackboard_proto::{
    Answer, Code, Entry, Error, Usage, WriteRequest, WriteResponse, change::Intent, entry::Body,
};

use crate::{
    Fault, View, Wake,
    access::Agent,
    artifacts,
    draft::Draft,
    expiry,
    failure::Failure,
    history::History,
    ids::{CaseNumber, OperationDigest},
    intents, keys, observations,
    receipts::{self, Content},
    records::Case,
    transaction::Transaction,
    usage::Meter,
    view::Records,
};

impl Case {
    pub fn has_expired(&self, now_ms: u64) -> bool {
        self.expires_at_ms.is_some_and(|end_ms| end_ms <= now_ms)
    }

    pub fn check_not_erased(&self) -> Result<(), Error> {
        if self.erased {
            let message = "the case was erased and its ID stays closed; start a new case";
            return Err(Error { erased: true, ..Error::new(Code::Expired, message) });
        }
        Ok(())
    }

    pub fn check_access(&self, now_ms: u64) -> Result<(), Error> {
        self.check_not_erased()?;
        if self.has_expired(now_ms) {
            let message = "the case has expired and its ID stays closed; start a new case";
            return Err(Error::new(Code::Expired, message));
        }
        Ok(())
    }
}

/// Refusals come in a fixed order: grant, receipt, binding, expiry, evidence, limits, guards.
pub fn write(
    state: &mut Transaction<impl View>,
    author: &Agent,
    request: WriteRequest,
) -> Result<Answer, Failure> {
    let WriteRequest { case_id, operation_id, expected_revision, changes, conversation } = request;
    let (application, id) = (author.application, author.application.id);
    let conversation_id = conversation.as_ref().map_or("", |it| &it.id);
    let intents: Option<Vec<Intent>> = changes.into_iter().map(|change| change.intent).collect();
    let mut intents = intents.ok_or_else(|| Fault::Undecodable("a change in the log".into()))?;
    let mut content = Content::default();
    for intent in &mut intents {
        intents::authorize(author, intent)?;
        observations::join_conversation(intent, conversation_id);
        intents::hash(intent, &mut content);
    }
    author.check_case(&case_id)?;

    let mut meter = state.meter.map_or_else(|| Meter::load(state, application), Ok)?;
    let case_key = keys::case(id, &case_id);
    let case = state.record(&case_key)?.unwrap_or_else(|| {
        meter.counters.last_case_number += 1;
        Case { number: meter.counters.last_case_number, ..Case::default() }
    });
    let operation = OperationDigest::of(author.name, &operation_id);
    let receipt_key = keys::case_receipt(id, CaseNumber(case.number), operation);
    if case.may_have_receipt(operation)
        && let Some(answer) = receipts::recall(state, &receipt_key, &content)?
    {
        return Ok(answer);
    }
    let (now_ms, revision) = (state.now_ms, case.revision);
    application.check_binding(&conversation)?;
    let mut draft = Draft::new(author, History::new(state, id, &case_id, case)?);
    draft.history.head.check_access(now_ms)?;
    for intent in intents {
        intents::decide(state, &mut draft, conversation_id, intent)?;
    }
    let id_bytes = case_id.len() + author.name.len() + operation_id.len();
    meter.charge(application, admit(&mut draft, id_bytes, now_ms)?)?;
    state.check_space()?;
    check_revision(revision, expected_revision)?;
    Error::of_conflicts(std::mem::take(&mut draft.conflicts), "read it, decide again and retry")?;

    expiry::follow(state, &mut draft);
    let first_position = meter.counters.position + 1;
    let mut entry = Entry {
        case_id: case_id.clone(),
        operation_id,
        recorded_at_ms: now_ms,
        ..Entry::default()
    };
    draft.record(state, &mut meter.counters, &mut entry)?;
    let (case, position) = (&mut draft.history.head, meter.counters.position);
    case.note_receipt(operation);
    state.put(case_key, case);
    let positions = first_position..position + 1;
    state.wakes.push(Wake::Case { application: id, case_id: entry.case_id, positions });
    state.meter = Some(meter);
    let (revision, expires_at_ms) = (case.revision, case.expires_at_ms);
    let receipt = WriteResponse { revision, position, recorded_at_ms: now_ms, expires_at_ms };
    Ok(receipts::keep(state, receipt_key, content, receipt))
}

/// Holds each fact to the application's limits, and returns what they all add to its usage.
fn admit(draft: &mut Draft, id_bytes: usize, now_ms: u64) -> Result<Usage, Error> {
    let (limits, case) = (draft.author.application.limits(), &mut draft.history.head);
    let mut added = Usage { stored_bytes: 0, cases: draft.is_first.into() };
    for fact in &mut draft.facts {
        added.stored_bytes += fact.weight(id_bytes);
        match &mut fact.body {
            Body::Observation(observation) => {
                observations::check_size(observation, limits)?;
                observations::count(case, limits)?;
                observations::complete(observation, now_ms);
            }
            Body::Artifact(artifact) => artifacts::check_size(artifact, limits)?,
            _ => {}
        }
    }
    case.stored_bytes += added.stored_bytes;
    Ok(added)
}

fn check_revision(current: u64, expected: Option<u64>) -> Result<(), Error> {
    let Some(expected) = expected.filter(|&expected| expected != current) else { return Ok(()) };
    let message = format!(
        "the case is at revision {current}, not {expected}; read it, decide again and retry"
    );
    Err(Error { current_revision: Some(current), ..Error::new(Code::Stale, message) })
}
