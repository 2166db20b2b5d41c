//! The table of a write's changes: the grant that each needs, its content, and what decides it.

use blackboard_proto::{Claim, ClaimTask, Error, Merge, change::Intent, entry::Body};
use prost::Message;

use crate::{
    View,
    access::Agent,
    artifacts,
    draft::Draft,
    failure::Failure,
    findings, forks, mail, merges, observations, openings, plans,
    receipts::Content,
    tasks::{self, claims, updates},
    transaction::Transaction,
};

pub fn authorize(author: &Agent, intent: &Intent) -> Result<(), Error> {
    let grants = author.grants;
    let take_from = |source: &str| {
        author.require(grants.read, "read")?;
        author.require(grants.forks(), "artifacts")?;
        author.check_case(source)
    };
    match intent {
        Intent::Publish(_) | Intent::PublishEvidence(_) => {
            author.require(grants.publish, "publish")
        }
        Intent::Put(_) | Intent::Delete(_) => author.require(grants.artifacts, "artifacts"),
        Intent::Patch(it) => {
            author.require(grants.artifacts, "artifacts")?;
            // Whether a search matches tells what the text holds.
            author.require(grants.read || it.patches.iter().all(|it| it.search.is_empty()), "read")
        }
        Intent::Open(_) | Intent::SetStatus(_) | Intent::Checkpoint(_) => {
            author.require(grants.manage, "manage")
        }
        Intent::CreateTask(_) => author.require(grants.tasks, "tasks"),
        Intent::ClaimTask(_) => author.require(grants.work, "work"),
        Intent::UpdateTask(it) => updates::authorize(author, it.action()),
        Intent::SetPlan(_) | Intent::MarkDone(_) => author.require(grants.plans, "plans"),
        Intent::AddFinding(_) | Intent::MoveFinding(_) => {
            author.require(grants.findings, "findings")
        }
        // Its grant is the edge to its recipient.
        Intent::Send(_) => Ok(()),
        Intent::Fork(it) => take_from(&it.parent_id),
        Intent::Merge(it) => take_from(&it.fork_id),
    }
}

/// Leaves out the guards, which an agent that reads again changes before it retries.
pub fn hash(intent: &Intent, conversation_id: &str, claim: Option<&Claim>, content: &mut Content) {
    let owner = |plan: &str| if plan.is_empty() { conversation_id } else { "" };
    match intent {
        Intent::Publish(it) => observations::hash(it, content),
        Intent::PublishEvidence(evidence_id) => content.add("evidence").add(evidence_id),
        Intent::Put(it) => {
            content.add("put").add(&it.path).add(it.format.to_be_bytes()).add(&it.content)
        }
        Intent::Patch(it) => it.patches.iter().fold(content, |content, patch| {
            content.add("patch").add(&it.path).add(patch.encode_to_vec())
        }),
        Intent::Delete(it) => content.add("delete").add(&it.path),
        Intent::Open(it) => content.add("open").add(it.encode_to_vec()),
        Intent::SetStatus(status) => content.add("status").add(status),
        Intent::Checkpoint(it) => content.add("checkpoint").add(it.encode_to_vec()),
        Intent::CreateTask(it) => content.add("task").add(it.encode_to_vec()),
        Intent::ClaimTask(it) => {
            content.add("claim").add(ClaimTask { wait_ms: 0, ..it.clone() }.encode_to_vec())
        }
        // Another holder's completion is another write, whatever it says.
        Intent::UpdateTask(it) => {
            let attempt = claim.filter(|_| it.action().is_holders()).map_or(0, |it| it.revision);
            content.add("update").add(it.encode_to_vec()).add(attempt.to_be_bytes())
        }
        Intent::SetPlan(it) => content.add("plan").add(it.encode_to_vec()).add(owner(&it.name)),
        Intent::MarkDone(it) => content.add("done").add(it.encode_to_vec()).add(owner(&it.name)),
        Intent::AddFinding(it) => content.add("finding").add(it.encode_to_vec()),
        Intent::MoveFinding(it) => content.add("move").add(it.encode_to_vec()),
        Intent::Send(it) => content.add("send").add(it.encode_to_vec()),
        Intent::Fork(it) => content.add("fork").add(it.encode_to_vec()),
        Intent::Merge(Merge { fork_id, through, resolution, plan: _ }) => {
            let through = through.as_ref().map(Message::encode_to_vec).unwrap_or_default();
            content.add("merge").add(fork_id).add(through).add(resolution.to_be_bytes())
        }
    };
}

pub fn decide(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    intent: Intent,
) -> Result<(), Failure> {
    match intent {
        Intent::Publish(it) => observations::assert(draft, it),
        Intent::PublishEvidence(it) => observations::cite(state, draft, it),
        Intent::Put(it) => artifacts::put(state, draft, it),
        Intent::Patch(it) => artifacts::patch(state, draft, it),
        Intent::Delete(it) => artifacts::delete(state, draft, it),
        Intent::Open(it) => openings::open(state, draft, it),
        Intent::SetStatus(status) => Ok(draft.add(Body::Status(status))?),
        Intent::Checkpoint(it) => openings::checkpoint(state, draft, it),
        Intent::CreateTask(it) => tasks::create(state, draft, *it, false).map(drop),
        Intent::ClaimTask(it) => claims::claim(state, draft, it),
        Intent::UpdateTask(it) => updates::apply(state, draft, it),
        Intent::SetPlan(it) => plans::set(state, draft, it),
        Intent::MarkDone(it) => plans::mark_done(state, draft, it),
        Intent::AddFinding(it) => findings::add(state, draft, *it),
        Intent::MoveFinding(it) => findings::move_to(state, draft, it),
        Intent::Send(it) => mail::send(state, draft, it),
        Intent::Fork(it) => forks::fork(state, draft, it),
        Intent::Merge(it) => merges::apply(state, draft, it),
    }
}
