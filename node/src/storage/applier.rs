//! The only writer of the state: it runs committed entries through the machine.

use std::{io, sync::Arc, time::Instant};

use blackboard_machine::{Batch, Fault, View, Wake, keys};
use blackboard_proto::Outcome;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use openraft::{
    EntryPayload, RaftSnapshotBuilder,
    storage::{EntryResponder, RaftStateMachine},
    type_config::alias::SnapshotOf,
};
use parking_lot::Mutex;
use prost::Message;
use tokio::task::JoinHandle;

use super::{Checkpoint, State, faults::blocking};
use crate::{
    halt::Halt,
    limits, monitor,
    raft::{Entry, LogId, SnapshotMeta, StoredMembership, Types, wire::Progress},
};

type Snapshot = SnapshotOf<Types, Checkpoint>;

/// Told of changes once they can be read.
pub trait Listener: Send + Sync {
    fn wake(&self, wakes: &[Wake]);
    /// Anything may have changed.
    fn wake_all(&self);
}

pub struct Applier {
    snapshots: Snapshots,
    progress: Progress,
    /// Stores the recent changes, while newer ones gather.
    flush: Option<JoinHandle<()>>,
    listener: Arc<dyn Listener>,
}

/// Keeps the newest snapshot. It does not outlast the process: the state is durable without it.
#[derive(Clone)]
pub struct Snapshots {
    state: Arc<State>,
    newest: Arc<Mutex<Option<Checkpoint>>>,
    halt: Halt,
}

impl Applier {
    pub(super) fn new(
        state: Arc<State>,
        halt: Halt,
        listener: Arc<dyn Listener>,
    ) -> Result<Self, Fault> {
        let progress = state.live().layers.database.progress()?;
        let snapshots = Snapshots { state, newest: Arc::default(), halt };
        Ok(Self { snapshots, progress, flush: None, listener })
    }

    pub(super) fn applied(&self) -> Option<LogId> {
        self.progress.applied.map(Into::into)
    }

    async fn apply_entry(&mut self, entry: Entry, is_awaited: bool) -> Result<Vec<Outcome>, Fault> {
        self.progress.applied = Some(entry.log_id.into());
        let applied = match entry.payload {
            EntryPayload::Normal(batch) => {
                Some(self.snapshots.state.read(|view| run_batch(view, batch.0, is_awaited))?)
            }
            EntryPayload::Membership(membership) => {
                self.progress.membership_log_id = self.progress.applied;
                self.progress.membership = Some((&membership).into());
                None
            }
            EntryPayload::Blank => None,
        };
        let news = applied.as_ref().map(|applied| (applied.time_ms, applied.level));
        let checkpoint = applied.as_ref().is_some_and(|applied| applied.checkpoint);
        let (outcomes, mut writes, wakes) =
            applied.map(|it| (it.outcomes, it.writes, it.wakes)).unwrap_or_default();
        writes.set(keys::node(), Some(&self.progress.encode_to_vec()));
        let unstored_bytes = self.snapshots.state.live().layers.write(&writes);
        if checkpoint {
            self.keep_for_comparison(entry.log_id.index).await?;
        }
        self.snapshots.state.applied.send_modify(|applied| {
            applied.index = entry.log_id.index;
            if let Some((time_ms, level)) = news {
                (applied.time_ms, applied.seen_at, applied.level) =
                    (time_ms, Instant::now(), level);
            }
        });
        self.listener.wake(&wakes);
        self.make_room(unstored_bytes).await;
        Ok(outcomes)
    }

    /// Nobody may come for it, as when the entry is applied again after a restart.
    async fn keep_for_comparison(&self, index: u64) -> Result<(), Fault> {
        let state = self.snapshots.state.clone();
        let checkpoint = Checkpoint::of(state.clone()).await?;
        state.kept.lock().insert(index, checkpoint);
        tokio::spawn(async move {
            tokio::time::sleep(limits::COMPARISON_WAIT).await;
            state.take_kept(index)
        });
        Ok(())
    }

    /// Starts a flush once enough has gathered, and waits if the disk falls behind.
    async fn make_room(&mut self, unstored_bytes: usize) {
        let running = self.flush.as_mut().filter(|flush| !flush.is_finished());
        match running {
            Some(flush) if unstored_bytes >= limits::RECENT_STATE_BYTES * 3 / 2 => {
                let _ = flush.await;
                self.flush = None;
            }
            None if unstored_bytes >= limits::RECENT_STATE_BYTES => {
                let Snapshots { state, halt, .. } = self.snapshots.clone();
                let flush = async move { state.flush().await.unwrap_or_else(|it| halt.now(it)) };
                self.flush = Some(tokio::spawn(flush));
            }
            _ => {}
        }
    }
}

pub(super) fn run_batch(
    view: &impl View,
    batch: Bytes,
    is_awaited: bool,
) -> Result<blackboard_machine::Applied, Fault> {
    let undecodable = |cause| Fault::Undecodable(format!("a log entry ({cause})"));
    let run = if is_awaited { blackboard_machine::apply } else { blackboard_machine::replay };
    run(view, Batch::decode(batch).map_err(undecodable)?)
}

impl RaftStateMachine<Types> for Applier {
    type SnapshotData = Checkpoint;
    type SnapshotBuilder = Snapshots;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let meta = SnapshotMeta::try_from(self.progress.clone()).map_err(io::Error::other)?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let mut first = true;
        while let Some((entry, responder)) = entries.try_next().await? {
            if !std::mem::take(&mut first) {
                // A long run of entries must leave room for heartbeats and replies.
                tokio::task::yield_now().await;
            }
            let outcomes = self.apply_entry(entry, responder.is_some()).await;
            let outcomes = outcomes.map_err(|fault| self.snapshots.halt.in_raft(fault))?;
            if let Some(responder) = responder {
                responder.send(outcomes);
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Snapshots {
        self.snapshots.clone()
    }

    async fn install_snapshot(
        &mut self,
        _: &SnapshotMeta,
        checkpoint: Checkpoint,
    ) -> io::Result<()> {
        let snapshots = self.snapshots.clone();
        let installed = blocking(move || {
            snapshots.state.replace(&checkpoint.path())?;
            snapshots.keep(checkpoint);
            snapshots.state.live().layers.database.progress()
        });
        self.progress = installed.await.map_err(|fault| self.snapshots.halt.in_raft(fault))?;

        self.listener.wake_all();
        metrics::counter!(monitor::SNAPSHOTS_INSTALLED).increment(1);
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        Ok(self.snapshots.newest.lock().clone().map(with_meta))
    }
}

impl Snapshots {
    /// One that was being built may finish after a newer one was installed.
    fn keep(&self, checkpoint: Checkpoint) {
        let mut newest = self.newest.lock();
        if newest.as_ref().is_none_or(|it| it.meta.last_log_id <= checkpoint.meta.last_log_id) {
            let replaced = newest.replace(checkpoint);
            drop(newest);
            drop(replaced);
        }
    }
}

impl RaftSnapshotBuilder<Types> for Snapshots {
    type SnapshotData = Checkpoint;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let snapshots = self.clone();
        let taken = blocking(move || {
            Checkpoint::take(&snapshots.state)
                .inspect(|checkpoint| snapshots.keep(checkpoint.clone()))
        });
        let checkpoint = taken.await.map_err(|fault| self.halt.in_raft(fault))?;
        metrics::counter!(monitor::SNAPSHOTS_BUILT).increment(1);
        Ok(with_meta(checkpoint))
    }
}

fn with_meta(checkpoint: Checkpoint) -> Snapshot {
    Snapshot { meta: checkpoint.meta.clone(), snapshot: checkpoint }
}
