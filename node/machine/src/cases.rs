//! Appending to a case.

use blackboard_proto::{
    Answer, Code, Entry, Error, Limits, Observation, Usage, WriteRequest, WriteResponse,
    change::Intent, entry::Body, limits::WRITE_BYTES,
};
use prost::Message;
use smallvec::SmallVec;

use crate::{
    ApplicationId, Fault, View, Wake,
    access::{Agent, denied},
    evidence, expiry,
    failure::{Failure, refusal},
    ids::{CaseNumber, OperationDigest, Position},
    keys, limits, observations,
    receipts::{self, Content},
    records::{Case, Counters},
    revisions,
    transaction::Transaction,
    usage::{self, Meter},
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
    fn lifetime_ms(&self, explicit: Limits) -> u64 {
        if self.standing { explicit } else { limits::effective(explicit) }.case_lifetime_ms()
    }
}

/// What an intent comes to.
struct Fact {
    observation: Observation,
    evidence_id: Option<String>,
}

/// Refusals come in a fixed order: grant, receipt, binding, expiry, evidence, limits, guard.
pub fn write(
    state: &mut Transaction<impl View>,
    author: &Agent,
    request: WriteRequest,
) -> Result<Answer, Failure> {
    let WriteRequest { case_id, operation_id, expected_revision, changes, conversation } = request;
    let (application, id) = (author.application, author.application.id);
    author.require(author.grants.publish, "publish")?;
    author.check_case(&case_id)?;
    let conversation_id = conversation.as_ref().map_or("", |it| &it.id);
    let intents: Option<Vec<Intent>> = changes.into_iter().map(|change| change.intent).collect();
    let mut intents = intents.ok_or_else(|| Fault::Undecodable("a change in the log".into()))?;
    let content = content(&mut intents, conversation_id);

    let mut meter = state.meter.map_or_else(|| Meter::load(state, application), Ok)?;
    let mut case = state.record(&keys::case(id, &case_id))?.unwrap_or_else(|| {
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
    let now_ms = state.now_ms;
    application.check_binding(&conversation)?;
    case.check_access(now_ms)?;
    let facts = facts(state, author, (conversation_id, &case_id), intents)?;
    let (limits, id_bytes) =
        (application.limits(), case_id.len() + author.name.len() + operation_id.len());
    let mut added = Usage { stored_bytes: 0, cases: (case.revision == 0).into() };
    for Fact { observation, .. } in &facts {
        observations::check_size(observation, limits)?;
        observations::count(&mut case, limits)?;
        added.stored_bytes += usage::weight(id_bytes + observation.encoded_len());
    }
    meter.charge(application, added)?;
    state.check_space()?;
    case.check_revision(expected_revision)?;

    case.stored_bytes += added.stored_bytes;
    if case.revision == 0 {
        let end_ms = state.end_of(case.lifetime_ms(application.settings.limits));
        expiry::set(state, id, &case_id, &mut case, end_ms);
    }
    let counters = &mut meter.counters;
    let first_position = counters.position + 1;
    let mut entry = Entry {
        case_id,
        author: author.name.to_owned(),
        operation_id,
        recorded_at_ms: now_ms,
        ..Entry::default()
    };
    for Fact { mut observation, evidence_id } in facts {
        observations::complete(&mut observation, now_ms);
        (entry.body, entry.evidence_id) = (Some(Body::Observation(observation)), evidence_id);
        append(state, id, counters, &mut case, &mut entry);
    }
    case.note_receipt(operation);
    state.put(keys::case(id, &entry.case_id), &case);
    let positions = first_position..counters.position + 1;
    state.wakes.push(Wake::Case { application: id, case_id: entry.case_id, positions });
    let receipt = WriteResponse {
        revision: case.revision,
        position: counters.position,
        recorded_at_ms: now_ms,
        expires_at_ms: case.expires_at_ms,
    };
    state.meter = Some(meter);
    Ok(receipts::keep(state, receipt_key, content, receipt))
}

/// Also gives the write's conversation to each observation that names none.
fn content(intents: &mut [Intent], conversation_id: &str) -> Content {
    let mut content = Content::default();
    for intent in intents {
        match intent {
            Intent::Publish(observation) => {
                if observation.conversation_id.is_empty() {
                    observation.conversation_id.push_str(conversation_id);
                }
                observations::hash(observation, &mut content);
            }
            Intent::PublishEvidence(evidence_id) => drop(content.add("evidence").add(evidence_id)),
        }
    }
    content
}

/// `place` is the conversation and the case.
fn facts(
    state: &mut Transaction<impl View>,
    author: &Agent,
    place: (&str, &str),
    intents: Vec<Intent>,
) -> Result<SmallVec<[Fact; 1]>, Failure> {
    let (mut facts, mut bytes) = (SmallVec::new(), 0);
    for intent in intents {
        let fact = match intent {
            Intent::Publish(_) if author.application.settings.limits.require_capture() => {
                Err(denied(
                    "this application takes only captured results; run the tool, and publish its \
                 blackboard_evidence_id",
                ))?
            }
            Intent::Publish(observation) => Fact { observation, evidence_id: None },
            Intent::PublishEvidence(evidence_id) => Fact {
                observation: evidence::redeem(state, author, place, &evidence_id)?,
                evidence_id: Some(evidence_id),
            },
        };
        bytes += fact.observation.json_bytes();
        if bytes > WRITE_BYTES {
            let message = format!("the write's evidence is over {WRITE_BYTES} bytes; split it");
            return Err(refusal(Code::TooLarge, message));
        }
        facts.push(fact);
    }
    Ok(facts)
}

/// Gives `entry` the next revision and position, and stores it.
fn append(
    state: &mut Transaction<impl View>,
    id: ApplicationId,
    counters: &mut Counters,
    case: &mut Case,
    entry: &mut Entry,
) {
    counters.position += 1;
    revisions::add(state, id, case, Position(counters.position));
    case.updated_at_ms = entry.recorded_at_ms;
    (entry.revision, entry.position) = (case.revision, counters.position);
    state.put(keys::entry(id, Position(entry.position)), entry);
}
