//! The one index of things that come due. The leader watches its front and proposes a tick.

use crate::{
    ApplicationId, CredentialId, Fault, View,
    applications::Application,
    evidence, expiry, keys, purge,
    records::{Deadline, Due},
    tasks::claims,
    tokens,
    transaction::Transaction,
    view::{Records, decode},
};

/// `application` is 0 for what belongs to none. A time that has passed stands for now.
pub fn schedule(state: &mut Transaction<impl View>, due_ms: u64, application: u64, due: Due) {
    let due_ms = due_ms.max(state.now_ms);
    let key = keys::deadline(due_ms, application, &due);
    state.put(key, &Deadline { due_ms, application, due: Some(due) });
}

pub fn cancel(state: &mut Transaction<impl View>, due_ms: u64, application: u64, due: &Due) {
    state.delete(keys::deadline(due_ms, application, due));
}

/// The cluster time at which the next tick is needed, if that is no later than `until_ms`.
pub fn next_deadline_ms(view: &impl View, until_ms: u64) -> Result<Option<u64>, Fault> {
    let cluster = view.cluster()?;
    if !cluster.restoring.is_empty() {
        return Ok(None);
    }
    let first = view.scan(keys::deadlines(cluster.swept_ms, until_ms)).next().transpose()?;
    first.map(|(_, value)| Ok(decode::<Deadline>(&value)?.due_ms)).transpose()
}

/// Settles the deadlines that are due, until the tick has done its share.
pub fn sweep(state: &mut Transaction<impl View>) -> Result<(), Fault> {
    let mut swept_ms = state.cluster()?.swept_ms;
    for (key, value) in state.page(keys::deadlines(swept_ms, state.now_ms))?.pairs {
        if state.has_worked_enough() {
            break;
        }
        // One that was settled before it may have cancelled it.
        if state.has(&key)? {
            state.delete(key);
            let deadline: Deadline = decode(&value)?;
            swept_ms = deadline.due_ms;
            settle(state, deadline)?;
        }
    }
    state.update_cluster(|cluster| cluster.swept_ms = swept_ms)
}

fn settle(state: &mut Transaction<impl View>, deadline: Deadline) -> Result<(), Fault> {
    let due = deadline.due.ok_or_else(|| Fault::Undecodable("a deadline".into()))?;
    match (due, Application::load(state, ApplicationId(deadline.application))?) {
        (Due::Purge(keys), _) => purge::run(state, keys)?,
        (Due::Token(id), _) => tokens::expire(state, CredentialId::from_hash(&id))?,
        (Due::Expiry(case_id), Some(it)) => expiry::note(state, &it, case_id, deadline.due_ms)?,
        (Due::Erasures(()), Some(it)) => expiry::erase_due(state, &it)?,
        (Due::Evidence(evidence_id), Some(it)) => evidence::discard(state, &it, &evidence_id)?,
        (Due::Lease(lease), Some(it)) => claims::review(state, &it, lease)?,
        (Due::Moment(()), _) => {}
        // The application was erased.
        (_, None) => {}
    }
    Ok(())
}
