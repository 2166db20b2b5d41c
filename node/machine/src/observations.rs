//! Observations: the results of tools.

use blackboard_proto::{Code, Error, Limits, Observation};

use crate::{receipts::Content, records::Case};

const NO_ARGUMENTS: &str = "{}";

/// Leaves out the time, which differs when an agent runs the tool again before it retries.
pub fn hash(observation: &Observation, content: &mut Content) {
    let Observation { tool, arguments_json, result_json, conversation_id, observed_at_epoch: _ } =
        observation;
    let arguments = if arguments_json.is_empty() { NO_ARGUMENTS } else { arguments_json };
    content.add("publish").add(tool).add(arguments).add(result_json).add(conversation_id);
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
