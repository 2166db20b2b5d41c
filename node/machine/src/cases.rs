//! Appending to a case.

use blackboard_proto::{
    Answer, Code, Entry, Error, Grants, Usage, WriteRequest, WriteResponse, change::Intent,
    entry::Body,
};

use crate::{
    Fault, View, Wake,
    access::Agent,
    applications::Application,
    artifacts,
    draft::Draft,
    expiry,
    failure::Failure,
    history::History,
    ids::{CaseNumber, OperationDigest},
    intents, keys, mail, observations,
    receipts::{self, Content},
    records::Case,
    tasks::{Tasks, claims, views},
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
    let WriteRequest { case_id, operation_id, expected_revision, changes, conversation, claim } =
        request;
    let (application, id) = (author.application, author.application.id);
    let conversation_id = conversation.as_ref().map_or("", |it| &it.id);
    let intents: Option<Vec<Intent>> = changes.into_iter().map(|change| change.intent).collect();
    let mut intents = intents.ok_or_else(|| Fault::Undecodable("a change in the log".into()))?;
    let mut content = Content::default();
    for intent in &mut intents {
        intents::authorize(author, intent)?;
        observations::join_conversation(intent, conversation_id);
        intents::hash(intent, conversation_id, claim.as_deref(), &mut content);
    }
    if !author.grants.cover(&case_id) && !mail::only_answers(state, author, &case_id, &intents)? {
        author.check_case(&case_id)?;
    }

    let mut meter = state.meter.map_or_else(|| Meter::load(state, application), Ok)?;
    let case = state.record(&keys::case(id, &case_id))?.unwrap_or_else(|| {
        meter.counters.last_case_number += 1;
        Case { number: meter.counters.last_case_number, ..Case::default() }
    });
    let operation = OperationDigest::of(author.name, &operation_id);
    let receipt_key = keys::case_receipt(id, CaseNumber(case.number), operation);
    if case.may_have_receipt(operation)
        && let Some(answer) = receipts::recall(state, &receipt_key, &content)?
    {
        let history = History::new(state, id, &case_id, case)?;
        let is_open = history.head.check_access(state.now_ms).is_ok();
        return Ok(if is_open { with_task(state, Tasks::of(&history), answer)? } else { answer });
    }
    let (now_ms, revision) = (state.now_ms, case.revision);
    application.check_binding(&conversation)?;
    let mut draft =
        Draft::new(author, conversation_id, History::new(state, id, &case_id, case)?, &meter);
    draft.history.head.check_access(now_ms)?;
    claim.map_or(Ok(()), |claim| claims::check(state, &draft, &claim))?;
    for intent in intents {
        intents::decide(state, &mut draft, intent)?;
    }
    let id_bytes = case_id.len() + author.name.len() + operation_id.len();
    meter.charge(application, admit(&mut draft, id_bytes, now_ms)?)?;
    state.check_space()?;
    check_revision(revision, expected_revision)?;
    Error::of_conflicts(std::mem::take(&mut draft.conflicts), "read it, decide again and retry")?;

    draft.history.head.note_receipt(operation);
    let tasks = Tasks::of(&draft.history);
    let receipt = record(state, draft, &mut meter, operation_id)?;
    state.meter = Some(meter);
    let answer = receipts::keep(state, receipt_key, content, receipt);
    Ok(with_task(state, tasks, answer)?)
}

/// Records what the cluster itself decides, under no author. No limit can refuse that.
pub fn write_unasked<'a, V: View>(
    state: &mut Transaction<'a, V>,
    application: &Application,
    history: History,
    decide: impl FnOnce(&mut Transaction<'a, V>, &mut Draft) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (grants, mut meter) = (Grants::default(), Meter::load(state, application)?);
    let cluster = Agent { application, name: "", grants: &grants };
    let id_bytes = history.case_id.len();
    let mut draft = Draft::new(&cluster, "", history, &meter);
    decide(state, &mut draft)?;
    meter.add(admit(&mut draft, id_bytes, state.now_ms)?);
    record(state, draft, &mut meter, String::new())?;
    meter.store(state);
    Ok(())
}

fn record(
    state: &mut Transaction<impl View>,
    mut draft: Draft,
    meter: &mut Meter,
    operation_id: String,
) -> Result<WriteResponse, Fault> {
    expiry::follow(state, &mut draft);
    let (application, recorded_at_ms) = (draft.history.application, state.now_ms);
    let (case_id, first_position) = (draft.history.case_id.into(), meter.counters.position + 1);
    let mut entry = Entry { case_id, operation_id, recorded_at_ms, ..Entry::default() };
    draft.record(state, &mut meter.counters, &mut entry)?;
    let (case, position) = (&draft.history.head, meter.counters.position);
    state.put(keys::case(application, &entry.case_id), case);
    let positions = first_position..position + 1;
    state.wakes.push(Wake::Case { application, case_id: entry.case_id, positions });
    let (revision, expires_at_ms, claim) = (case.revision, case.expires_at_ms, draft.claimed);
    Ok(WriteResponse { revision, position, recorded_at_ms, expires_at_ms, claim, task: None })
}

/// A claim's answer has its task, which the receipt does not keep.
fn with_task(
    view: &Transaction<impl View>,
    tasks: Tasks,
    mut answer: Answer,
) -> Result<Answer, Fault> {
    if view.is_awaited
        && let Answer::Write(WriteResponse { claim: Some(claim), task, .. }) = &mut answer
    {
        *task = Some(views::describe(view, tasks, tasks.known(view, claim.task_id)?)?.into());
    }
    Ok(answer)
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
