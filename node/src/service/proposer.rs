//! Packs queued writes into log entries. There is no timer: a lone write leaves at once, and those
//! that arrive while batches are in flight share the next one.

use std::sync::Arc;

use blackboard_machine::Command;
use blackboard_proto::{Code, Error, Outcome};
use futures::channel::oneshot;
use prost::Message;
use tokio::{
    sync::{Semaphore, mpsc},
    time::Instant,
};

use super::overloaded;
use crate::{
    cluster::{Cluster, Committed},
    limits, monitor,
};

/// The index of the entry that held the write, and what the machine made of it.
type Proposed = Result<(u64, Outcome), Error>;

struct Proposal {
    command: Command,
    bytes: usize,
    queued_at: Instant,
    reply: oneshot::Sender<Proposed>,
}

pub struct Proposer {
    queue: mpsc::UnboundedSender<Proposal>,
    /// Bounds the queue, by bytes.
    room: Arc<Semaphore>,
}

impl Proposer {
    pub fn start(cluster: Arc<Cluster>) -> Self {
        let (queue, proposals) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(limits::QUEUED_WRITE_BYTES));
        tokio::spawn(pack(proposals, cluster, room.clone()));
        Self { queue, room }
    }

    pub async fn propose(&self, command: Command) -> Proposed {
        let bytes = command.encoded_len() + limits::WRITE_OVERHEAD_BYTES;
        self.room.try_acquire_many(bytes as u32).map_err(|_| overloaded("writes"))?.forget();
        let (reply, proposed) = oneshot::channel();
        // A failure drops `reply`, and shows below.
        let _ = self.queue.send(Proposal { command, bytes, queued_at: Instant::now(), reply });
        proposed.await.unwrap_or_else(|_| {
            Err(Error::new(Code::OutcomeUnknown, "the node stopped; send the write again"))
        })
    }
}

async fn pack(
    mut proposals: mpsc::UnboundedReceiver<Proposal>,
    cluster: Arc<Cluster>,
    room: Arc<Semaphore>,
) {
    let slots = Arc::new(Semaphore::new(limits::BATCHES_IN_FLIGHT));
    let batch_writes = metrics::histogram!(monitor::BATCH_WRITES);
    while let Ok(slot) = slots.clone().acquire_owned().await
        && let Some(first) = proposals.recv().await
    {
        let deadline = first.queued_at + limits::LEADER_WAIT;
        let mut bytes = first.bytes;
        let (mut commands, mut replies) = (vec![first.command], vec![first.reply]);
        while bytes < limits::BATCH_BYTES
            && let Ok(next) = proposals.try_recv()
        {
            bytes += next.bytes;
            commands.push(next.command);
            replies.push(next.reply);
        }
        batch_writes.record(commands.len() as f64);
        let (cluster, room) = (cluster.clone(), room.clone());
        tokio::spawn(async move {
            let committed = match Instant::now() < deadline {
                true => cluster.commit(commands, deadline).await,
                false => Err(overloaded("writes")),
            };
            room.add_permits(bytes);
            drop(slot);
            answer(replies, committed);
        });
    }
}

/// A caller that has gone away needs no answer.
fn answer(replies: Vec<oneshot::Sender<Proposed>>, committed: Result<Committed, Error>) {
    match committed {
        Ok(Committed { index, outcomes }) => {
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(Ok((index, outcome)));
            }
        }
        Err(error) => {
            for reply in replies {
                let _ = reply.send(Err(error.clone()));
            }
        }
    }
}
