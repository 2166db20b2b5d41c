//! Packs queued writes into log entries. There is no timer: a lone write leaves at once, and those
//! that arrive while batches are in flight share the next one.
//!
//! Of the writes in a batch that expect the same revision of a case, only the first enters the log.
//! Its rivals are nearly sure to be refused, which one replica can find out for less than three.

use std::{hash::BuildHasher, sync::Arc};

use blackboard_machine::Command;
use blackboard_proto::{Code, Error, Outcome};
use foldhash::{HashSet, fast::RandomState};
use futures::channel::oneshot;
use prost::Message;
use tokio::{
    sync::{Semaphore, mpsc},
    time::Instant,
};

use super::{Holder, Shares, Slot, overloaded};
use crate::{
    cluster::{Cluster, Committed},
    limits, monitor,
};

/// What became of a command.
pub enum Proposed {
    Applied(Outcome),
    /// It was kept out of the log, because a rival went first.
    Outrun(Box<Command>),
}

/// With the index of an entry that was proposed after the command came, and is committed.
type Reply = oneshot::Sender<Result<(u64, Proposed), Error>>;

struct Proposal {
    command: Command,
    /// Equal for rivals.
    contest: Option<u64>,
    room: Slot,
    queued_at: Instant,
    reply: Reply,
}

pub struct Proposer {
    queue: mpsc::UnboundedSender<Proposal>,
    /// Bounds the queue, by bytes.
    room: Shares,
    hasher: RandomState,
}

impl Proposer {
    pub fn start(cluster: Arc<Cluster>) -> Self {
        let (queue, proposals) = mpsc::unbounded_channel();
        tokio::spawn(pack(proposals, cluster));
        Self {
            queue,
            room: Shares::new(limits::QUEUED_WRITE_BYTES),
            hasher: RandomState::default(),
        }
    }

    /// Only a command with a `guard`, which is a case and its expected revision, can be outrun.
    /// `extra_bytes` is what applying it will add to its own size.
    pub async fn propose(
        &self,
        holder: Holder,
        extra_bytes: usize,
        command: Command,
        guard: Option<&(String, u64)>,
    ) -> Result<(u64, Proposed), Error> {
        let bytes = command.encoded_len() + extra_bytes + limits::WRITE_OVERHEAD_BYTES;
        let room = self.room.take(holder, bytes).ok_or_else(|| overloaded("writes"))?;
        let contest = guard.map(|guard| self.hasher.hash_one(guard));
        let (reply, proposed) = oneshot::channel();
        // A failure drops `reply`, and shows below.
        let _ =
            self.queue.send(Proposal { command, contest, room, queued_at: Instant::now(), reply });
        proposed.await.unwrap_or_else(|_| {
            Err(Error::new(Code::OutcomeUnknown, "the node stopped; send the write again"))
        })
    }
}

async fn pack(mut proposals: mpsc::UnboundedReceiver<Proposal>, cluster: Arc<Cluster>) {
    let slots = Arc::new(Semaphore::new(limits::BATCHES_IN_FLIGHT));
    let batch_writes = metrics::histogram!(monitor::BATCH_WRITES);
    let mut contests = HashSet::default();
    while let Ok(slot) = slots.clone().acquire_owned().await
        && let Some(first) = proposals.recv().await
    {
        let deadline = first.queued_at + limits::LEADER_WAIT;
        let (mut bytes, mut commands, mut callers) = (0, Vec::new(), Callers::default());
        let mut rooms = Vec::new();
        for proposal in [first].into_iter().chain(std::iter::from_fn(|| proposals.try_recv().ok()))
        {
            if proposal.contest.is_some_and(|contest| !contests.insert(contest)) {
                callers.outrun.push((proposal.reply, Box::new(proposal.command)));
            } else {
                commands.push(proposal.command);
                callers.entered.push(proposal.reply);
            }
            bytes += proposal.room.amount();
            rooms.push(proposal.room);
            if bytes >= limits::BATCH_BYTES {
                break;
            }
        }
        contests.clear();
        batch_writes.record(commands.len() as f64);
        let cluster = cluster.clone();
        tokio::spawn(async move {
            let committed = match Instant::now() < deadline {
                true => cluster.commit(commands, deadline).await,
                false => Err(overloaded("writes")),
            };
            drop((rooms, slot));
            callers.answer(committed);
        });
    }
}

/// Those who wait for one batch.
#[derive(Default)]
struct Callers {
    entered: Vec<Reply>,
    outrun: Vec<(Reply, Box<Command>)>,
}

impl Callers {
    /// A caller that has gone away needs no answer.
    fn answer(self, committed: Result<Committed, Error>) {
        match committed {
            Ok(Committed { index, outcomes }) => {
                let applied =
                    self.entered.into_iter().zip(outcomes.into_iter().map(Proposed::Applied));
                let outrun =
                    self.outrun.into_iter().map(|(reply, it)| (reply, Proposed::Outrun(it)));
                for (reply, proposed) in applied.chain(outrun) {
                    let _ = reply.send(Ok((index, proposed)));
                }
            }
            Err(error) => {
                for reply in self.entered {
                    let _ = reply.send(Err(error.clone()));
                }
                for (reply, _) in self.outrun {
                    let message = "the node lost its leader for a moment; try again";
                    let _ = reply.send(Err(Error::new(Code::Unavailable, message)));
                }
            }
        }
    }
}
