//! When a message of the log leaves for a follower.
//!
//! A write waits only for a quorum, so only the followers that are furthest along get its entry at
//! once. What nobody waits for, which is the others' entries and news of a commit, is held for a few
//! milliseconds and travels with whatever comes next. That spares a message and a sync for most
//! entries. If a leading follower slows down, one that was held overtakes it and takes its place.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use futures::{Stream, StreamExt};
use openraft::{LogIdOptionExt, raft::AppendEntriesRequest};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use crate::{
    limits,
    raft::{self, LogId, NodeId, Types},
};

type Request = AppendEntriesRequest<Types>;

#[derive(Default)]
pub struct Pacing {
    /// Those with an open stream: the voters first, and of those the furthest.
    followers: Mutex<Vec<Follower>>,
    voters: Mutex<BTreeSet<NodeId>>,
    /// How many followers make a quorum with the leader.
    needed: AtomicUsize,
    hurried: Notify,
}

#[derive(Default)]
struct Follower {
    id: NodeId,
    next_index: u64,
    has_subscribers: bool,
}

/// A follower's place in the ranking, for as long as its stream lasts.
pub struct Place(Arc<Pacing>, NodeId);

impl Pacing {
    /// While there are two sets of voters, nothing that a voter may be needed for is held.
    pub fn follow(&self, voters: &[BTreeSet<NodeId>]) {
        let needed = if let [voters] = voters { voters.len() / 2 } else { usize::MAX };
        *self.voters.lock() = voters.iter().flatten().copied().collect();
        self.needed.store(needed, Ordering::Relaxed);
    }

    fn needed(&self) -> usize {
        self.needed.load(Ordering::Relaxed)
    }

    /// Sends everything that is held, because a follower waits to catch up.
    pub fn hurry(&self) {
        self.hurried.notify_waiters();
    }

    /// A follower with subscribers gets everything at once.
    pub fn note_subscribers(&self, id: NodeId, has_subscribers: bool) {
        self.update(id, |follower| follower.has_subscribers = has_subscribers);
    }

    pub fn enter(self: &Arc<Self>, id: NodeId) -> Place {
        self.followers.lock().push(Follower { id, ..Follower::default() });
        Place(self.clone(), id)
    }

    /// `requests`, each sent when it is due, together with those that were held before it.
    pub fn pace(
        self: Arc<Self>,
        id: NodeId,
        requests: impl Stream<Item = Request> + Unpin,
    ) -> impl Stream<Item = Request> {
        let mut requests = requests.fuse();
        async_stream::stream! {
            while let Some(mut held) = requests.next().await {
                let mut due = pin!(async {
                    tokio::select! {
                        () = sleep(limits::REPLICATION_HOLD) => {}
                        () = self.hurried.notified() => {}
                    }
                });
                let mut bytes: usize = held.entries.iter().map(raft::weight).sum();
                while bytes < limits::REPLICATION_BYTES && !self.is_urgent(id, &held) {
                    let Some(next) = requests.by_ref().take_until(&mut due).next().await else {
                        break;
                    };
                    bytes += next.entries.iter().map(raft::weight).sum::<usize>();
                    // Within a stream, each request starts where the last one ended.
                    held.entries.extend(next.entries);
                    held.leader_commit = next.leader_commit;
                }
                yield held;
            }
        }
    }

    fn is_urgent(&self, id: NodeId, request: &Request) -> bool {
        let followers = self.followers.lock();
        let Some(rank) = followers.iter().position(|it| it.id == id) else { return true };
        // Now and then all get an entry at once, which finds the quickest.
        let is_needed = |last: &raft::Entry| {
            rank < self.needed() || last.log_id.index.is_multiple_of(limits::ENTRIES_BETWEEN_RACES)
        };
        followers[rank].has_subscribers || request.entries.last().is_some_and(is_needed)
    }

    fn update(&self, id: NodeId, change: impl FnOnce(&mut Follower)) {
        let mut followers = self.followers.lock();
        let rank = |followers: &[Follower]| followers.iter().position(|it| it.id == id);
        let Some(before) = rank(&followers) else { return };
        change(&mut followers[before]);
        // The sort is stable, so of two that are level, the one that got there first stays ahead.
        let voters = self.voters.lock();
        followers.sort_by_key(|it| {
            Reverse((voters.contains(&it.id), it.next_index, it.has_subscribers))
        });
        // It may be holding an entry that the one it replaces has yet to see.
        if before >= self.needed() && rank(&followers) < Some(self.needed()) {
            self.hurry();
        }
    }
}

impl Place {
    pub fn note_matched(&self, matched: Option<LogId>) {
        self.0.update(self.1, |follower| follower.next_index = matched.next_index());
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut followers = self.0.followers.lock();
        if let Some(rank) = followers.iter().position(|it| it.id == self.1) {
            followers.remove(rank);
        }
    }
}
