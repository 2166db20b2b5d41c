//! Observations: the results of tools.

use blackboard_proto::{Code, Error, Limits, Observation, change::Intent, entry::Body};

use crate::{
    View,
    access::denied,
    draft::{Draft, Fact},
    evidence,
    failure::Failure,
    receipts::Content,
    records::Case,
    transaction::Transaction,
};

const NO_ARGUMENTS: &str = "{}";

/// Publishes what only its author vouches for.
pub fn assert(draft: &mut Draft, observation: Observation) -> Result<(), Failure> {
    if draft.author.application.settings.limits.require_capture() {
        let message = "this application takes only captured results; run the tool, and publish its \
                       blackboard_evidence_id";
        return Err(denied(message).into());
    }
    Ok(draft.add(Body::Observation(observation))?)
}

/// Publishes what a host captured.
pub fn cite(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    evidence_id: String,
) -> Result<(), Failure> {
    let place = (draft.conversation_id, draft.history.case_id);
    let observation = evidence::redeem(state, draft.author, place, &evidence_id)?;
    Ok(draft
        .add(Fact { evidence_id: Some(evidence_id), ..Body::Observation(observation).into() })?)
}

/// An observation that names no conversation is from its write's.
pub fn join_conversation(intent: &mut Intent, conversation_id: &str) {
    if let Intent::Publish(observation) = intent
        && observation.conversation_id.is_empty()
    {
        observation.conversation_id.push_str(conversation_id);
    }
}

/// Leaves out the time, which differs when an agent runs the tool again before it retries.
pub fn hash<'a>(observation: &Observation, content: &'a mut Content) -> &'a mut Content {
    let Observation { tool, arguments_json, result_json, conversation_id, observed_at_epoch: _ } =
        observation;
    let arguments = if arguments_json.is_empty() { NO_ARGUMENTS } else { arguments_json };
    content.add("publish").add(tool).add(arguments).add(result_json).add(conversation_id)
}

pub fn check_size(observation: &Observation, limits: Limits) -> Result<(), Error> {
    let (bytes, most_bytes) = (observation.json_bytes(), limits.observation_bytes());
    if bytes > most_bytes as usize {
        let message = format!(
            "the observation has {bytes} bytes of JSON and the application allows {most_bytes}; \
             publish less, or ask an administrator to raise the limit"
        );
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

/// Counts one more observation in the case, unless it is full.
pub fn count(case: &mut Case, limits: Limits) -> Result<(), Error> {
    let cap = limits.case_observations();
    if cap > 0 && case.observations >= cap && !case.standing {
        let message = format!(
            "a case holds at most {cap} observations; start a new case, or ask an administrator \
             to raise the limit"
        );
        let current_revision = Some(case.revision);
        return Err(Error { current_revision, ..Error::new(Code::CaseFull, message) });
    }
    case.observations += 1;
    Ok(())
}

/// Fills in what the caller may leave out.
pub fn complete(observation: &mut Observation, now_ms: u64) {
    if observation.arguments_json.is_empty() {
        observation.arguments_json = NO_ARGUMENTS.to_owned();
    }
    if observation.observed_at_epoch == 0 {
        observation.observed_at_epoch = now_ms / 1000;
    }
}
