//! Evidence: a tool's result as a host saw it. An agent gets only a handle, so it can publish the
//! result but cannot alter it.
//!
//! A handle is a hash of the capture and of the cluster's secret. Nobody can work one out, and a
//! capture that is sent twice leaves one copy, which the erasure of its case then finds.

use blackboard_proto::{CaptureRequest, CaptureResponse, Code, Member, Observation};
use prost::Message;

use crate::{
    Fault, View,
    access::{Agent, Host, denied},
    applications::Application,
    deadlines,
    failure::{Failure, refusal},
    keys, observations,
    receipts::Content,
    records::{CaseMark, Due, Evidence},
    transaction::Transaction,
    usage::{self, Meter},
    view::Records,
};

/// How long a handle can be published. Older facts should be looked up again.
const LIFETIME_MS: u64 = 60 * 60 * 1000;
/// Each publication looks at the cases of the earlier ones.
const MOST_CASES: usize = 32;

pub fn capture(
    state: &mut Transaction<impl View>,
    Host(application): Host,
    CaptureRequest { agent, conversation, observation }: CaptureRequest,
) -> Result<CaptureResponse, Failure> {
    let mut observation = *observation.unwrap_or_default();
    check_tool(state, application, &agent, &observation.tool)?;
    application.check_binding(&conversation)?;
    observations::check_size(&observation, application.limits())?;
    observation.conversation_id = conversation.unwrap_or_default().id;

    let (id, deployment) = (application.id, application.settings.deployment);
    let mut handle = Content::secret(state)?;
    observations::hash(&observation, &mut handle);
    for number in [id.0, deployment, observation.observed_at_epoch] {
        handle.add(number.to_be_bytes());
    }
    handle.add(&agent);
    let evidence_id = format!("ev_{}", hex::encode(handle.hash()));

    discard(state, application, &evidence_id)?;
    observations::complete(&mut observation, state.now_ms);
    let expires_at_ms = state.now_ms.saturating_add(LIFETIME_MS);
    let evidence = Evidence { agent, deployment, expires_at_ms, observation, case_ids: Vec::new() };
    let mut meter = Meter::load(state, application)?;
    meter.charge(application, evidence.usage())?;
    state.check_space()?;
    meter.store(state);
    state.put(keys::evidence(id, &evidence_id), &evidence);
    deadlines::schedule(state, expires_at_ms, id.0, Due::Evidence(evidence_id.clone()));
    Ok(CaptureResponse { evidence_id, expires_at_ms })
}

fn check_tool(
    view: &impl View,
    application: &Application,
    agent: &str,
    tool: &str,
) -> Result<(), Failure> {
    if application.is_open() {
        return Ok(());
    }
    let message = match view.record::<Member>(&keys::member(application.id, agent))? {
        Some(member) if member.reading_tools.iter().any(|it| it == tool) => return Ok(()),
        Some(_) => format!(
            "{agent:?} has no tool {tool:?} that is marked `reads: true`; only the results of \
             those are evidence"
        ),
        None => format!("the application has no agent {agent:?}; check the name"),
    };
    Err(denied(message).into())
}

/// What was captured under the handle, for a case. Every way to be wrong gets the same answer.
pub fn redeem(
    state: &mut Transaction<impl View>,
    author: &Agent,
    (conversation_id, case_id): (&str, &str),
    evidence_id: &str,
) -> Result<Observation, Failure> {
    let fits = |it: &Evidence| {
        it.agent == author.name
            && it.observation.conversation_id == conversation_id
            && it.deployment == author.application.settings.deployment
            && it.expires_at_ms > state.now_ms
    };
    let message = "no such evidence was captured for this agent and conversation, within the hour \
                   and since the last deployment; run the tool again, and publish its new handle";
    let (unknown, id) = (|| refusal(Code::EvidenceUnknown, message), author.application.id);
    let key = keys::evidence(id, evidence_id);
    let mut evidence = state.record(&key)?.filter(fits).ok_or_else(unknown)?;
    for earlier in &evidence.case_ids {
        if state.record::<CaseMark>(&keys::case(id, earlier))?.is_some_and(|it| it.erased) {
            return Err(unknown());
        }
    }
    if !evidence.case_ids.iter().any(|it| it == case_id) {
        if evidence.case_ids.len() == MOST_CASES {
            let message =
                format!("a handle can be published to {MOST_CASES} cases; run the tool again");
            return Err(refusal(Code::TooLarge, message));
        }
        evidence.case_ids.push(case_id.into());
        state.put(key, &evidence);
    }
    Ok(evidence.observation)
}

/// Deletes a capture, if it is still there. What was published from it stays.
pub fn discard(
    state: &mut Transaction<impl View>,
    application: &Application,
    evidence_id: &str,
) -> Result<(), Fault> {
    let key = keys::evidence(application.id, evidence_id);
    let Some(evidence) = state.record::<Evidence>(&key)? else { return Ok(()) };
    state.delete(key);
    state.work_bytes += evidence.encoded_len();
    let due = Due::Evidence(evidence_id.into());
    deadlines::cancel(state, evidence.expires_at_ms, application.id.0, &due);
    usage::refund(state, application, evidence.usage())
}

impl Evidence {
    fn usage(&self) -> blackboard_proto::Usage {
        usage::bytes(usage::weight(self.agent.len() + self.observation.encoded_len()))
    }
}
