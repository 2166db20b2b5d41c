//! Deleting what was erased, a little with each tick, so that no size holds up other writes.
//!
//! A purge is a range of keys in the deadline index. Deleting a record also deletes, or queues, the
//! records that only it leads to.

use std::ops::Range;

use blackboard_proto::{Entry, Role, SentMessage, entry::Body};

use crate::{
    ApplicationId, Fault, View, Wake,
    applications::Application,
    deadlines, erasure, evidence, expiry,
    ids::Position,
    keys::{self, Key, Kind},
    mail::Inbox,
    records::{Case, Credential, Due, Number, Positions, Purge, StoredTask},
    tasks::holdings::Holdings,
    tokens,
    transaction::Transaction,
    view::{Records, decode},
};

/// How far erasure has got in the state. It is the node's cue to clear its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Purges {
    /// Those that still have records to delete.
    pub running: u64,
    /// Those that have ended, ever.
    pub finished: u64,
}

/// See [`Purges`].
pub fn purges(view: &impl View) -> Result<Purges, Fault> {
    let cluster = view.cluster()?;
    Ok(Purges { running: cluster.running_purges, finished: cluster.finished_purges })
}

pub fn schedule(state: &mut Transaction<impl View>, keys: Range<Key>) -> Result<(), Fault> {
    queue(state, keys);
    state.update_cluster(|cluster| cluster.running_purges += 1)
}

fn queue(state: &mut Transaction<impl View>, Range { start, end }: Range<Key>) {
    let purge = Purge { start: start.to_vec(), end: end.to_vec() };
    deadlines::schedule(state, state.now_ms, 0, Due::Purge(purge));
}

/// Without its settings an application opens to nobody.
pub fn application(state: &mut Transaction<impl View>, id: ApplicationId) -> Result<(), Fault> {
    for key in [keys::settings(id), keys::counters(id), keys::manifest(id)] {
        state.delete(key);
    }
    state.wakes.push(Wake::Application(id));
    keys::of_application(id).try_for_each(|records| schedule(state, records))
}

/// Deletes until the tick has done its share, and queues the rest again.
pub fn run(state: &mut Transaction<impl View>, Purge { start, end }: Purge) -> Result<(), Fault> {
    let mut rest = Key::from(&*start)..Key::from(&*end);
    loop {
        let page = state.page(rest.clone())?;
        for (key, value) in page.pairs {
            if state.has_worked_enough() {
                queue(state, key..rest.end);
                return Ok(());
            }
            state.work_bytes += value.len();
            delete_dependents(state, &key, &value)?;
            rest = keys::after(&key, rest);
            state.delete(key);
        }
        if !page.more {
            return state.update_cluster(|cluster| {
                cluster.running_purges -= 1;
                cluster.finished_purges += 1;
            });
        }
    }
}

fn delete_dependents(
    state: &mut Transaction<impl View>,
    key: &[u8],
    value: &[u8],
) -> Result<(), Fault> {
    match keys::kind(key) {
        Kind::ApplicationName => application(state, ApplicationId(decode::<Number>(value)?.value))?,
        Kind::TokenOf(id) => {
            let credential: Credential = state.required(&keys::credential(id))?;
            tokens::remove(state, id, &credential);
            if credential.role() == Role::Administrator {
                schedule(state, keys::caller_receipts(id))?;
            }
        }
        Kind::Case(id) => {
            expiry::set(state, id, &keys::name(key), &mut decode::<Case>(value)?, None);
        }
        // If the whole application is gone, so are these, by their own ranges.
        Kind::Revisions(id) => {
            if let Some(application) = Application::load(state, id)? {
                delete_entries(state, &application, decode(value)?)?;
            }
        }
        Kind::Fork(id) => {
            if let Some(application) = Application::load(state, id)? {
                erasure::close_case(state, &application, &keys::forked(key))?;
            }
        }
        Kind::Task(id) => {
            let task: StoredTask = decode(value)?;
            if task.claim > 0 && Application::load(state, id)?.is_some() {
                Holdings::of(id, &task.holder).remove(state, &task)?;
            }
        }
        Kind::Other => {}
    }
    Ok(())
}

fn delete_entries(
    state: &mut Transaction<impl View>,
    application: &Application,
    Positions { positions }: Positions,
) -> Result<(), Fault> {
    for position in positions {
        let key = keys::entry(application.id, Position(position));
        let entry: Entry = state.required(&key)?;
        state.work_bytes += prost::Message::encoded_len(&entry);
        if let Some(evidence_id) = &entry.evidence_id {
            evidence::discard(state, application, evidence_id)?;
        }
        let (id, position) = (application.id, Position(position));
        match &entry.body {
            Some(Body::Artifact(it)) if it.size > 0 => state.delete(keys::content(id, position)),
            Some(Body::Finding(it)) if let Some(added) = &it.finding => {
                state.delete(keys::finding(id, added.severity, position));
            }
            Some(Body::Message(SentMessage { message: Some(it), sequence })) => {
                Inbox::of(id, &it.to).remove(state, *sequence)?;
            }
            _ => {}
        }
        state.delete(key);
    }
    Ok(())
}
