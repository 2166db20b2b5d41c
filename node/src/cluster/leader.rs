//! Getting something done by the leader, whether that is this node or another.

use blackboard_machine::{Batch, Command, levels};
use blackboard_proto::{Code, Error, Outcome};
use openraft::{
    ReadPolicy,
    async_runtime::WatchReceiver,
    errors::{ClientWriteError, RaftError},
};
use prost::Message;
use tokio::time::{Instant, sleep, timeout};

use super::Cluster;
use crate::{
    limits,
    peers::{Lane, Peer, never_sent},
    raft::{EncodedBatch, NodeId, wire},
};

pub struct Committed {
    pub index: u64,
    pub outcomes: Vec<Outcome>,
}

/// `Ok(None)` means that nothing was appended, so another try is safe. An error is an unknown
/// outcome.
type Attempt = Result<Option<Committed>, Error>;

impl Cluster {
    /// Commits `commands` as one entry, if a leader takes them before `deadline`.
    pub async fn commit(
        &self,
        commands: Vec<Command>,
        deadline: Instant,
    ) -> Result<Committed, Error> {
        let mut batch = Batch::new(0, commands);
        let mut attempts = Attempts::new(self, deadline);
        loop {
            let leader = attempts.next_leader().await?;
            let attempt = match leader == self.me {
                true => self.append(&mut batch).await,
                false => self.forward(&leader, &batch).await,
            };
            if let Some(committed) = attempt? {
                return Ok(committed);
            }
        }
    }

    /// An index that covers every write acknowledged before this call, confirmed by a quorum.
    pub async fn read_index(&self) -> Result<u64, Error> {
        let mut attempts = Attempts::new(self, Instant::now() + limits::LEADER_WAIT);
        loop {
            let leader = attempts.next_leader().await?;
            let index = match leader == self.me {
                true => self.confirm_leadership().await,
                false => self.ask_for_read_index(&leader).await,
            };
            if let Some(index) = index {
                return Ok(index);
            }
        }
    }

    /// The leader's half of [`commit`](Self::commit).
    pub async fn append(&self, batch: &mut Batch) -> Attempt {
        batch.time_ms = self.now_ms();
        batch.short_of_space =
            self.is_short_of_space() && self.state.applied().level >= levels::OPERATIONS;
        let write = self.raft.client_write(EncodedBatch(batch.encode_to_vec().into()));
        match timeout(limits::COMMIT_WAIT, write).await {
            Ok(Ok(done)) => Ok(Some(Committed { index: done.log_id.index, outcomes: done.data })),
            // Only this variant says that the entry was never appended.
            Ok(Err(RaftError::APIError(ClientWriteError::ForwardToLeader(_)))) => Ok(None),
            Ok(Err(_)) => Err(unknown("the leader changed")),
            Err(_) => Err(unknown("no quorum answered in time")),
        }
    }

    /// The leader's half of [`read_index`](Self::read_index). It rests on no clock.
    pub async fn confirm_leadership(&self) -> Option<u64> {
        let confirmed =
            timeout(limits::PEER_CALL, self.raft.get_read_linearizer(ReadPolicy::ReadIndex));
        Some(confirmed.await.ok()?.ok()?.read_log_id().index())
    }

    /// For a node that is stopping. If it leads, another takes over.
    pub async fn hand_over(&self) {
        self.raft.runtime_config().elect(false);
        self.transfer_to(self.successor()).await;
    }

    /// The voter that is furthest along, if this node leads.
    pub(super) fn successor(&self) -> Option<NodeId> {
        let metrics = self.raft.metrics();
        let metrics = metrics.borrow_watched();
        let voters: Vec<_> = metrics.membership_config.voter_ids().collect();
        let heard = |id| metrics.heartbeat.as_ref()?.get(id)?.map(|at| at.into_inner());
        let followers = metrics.replication.iter().flatten();
        (followers.filter(|(id, _)| **id != self.me.id && voters.contains(id)))
            .max_by_key(|&(id, matched)| (matched, heard(id)))
            .map(|(id, _)| *id)
    }

    pub(super) async fn transfer_to(&self, successor: Option<NodeId>) {
        self.pacing.hurry();
        if let Some(successor) = successor
            && self.raft.trigger().transfer_leader(successor).await.is_ok()
        {
            let _ = timeout(limits::HANDOVER, self.replacement_of(&self.me)).await;
        }
    }

    pub(super) fn now_ms(&self) -> u64 {
        self.clock.stamp(self.membership().get_joint_config(), self.state.applied())
    }

    async fn forward(&self, leader: &Peer, batch: &Batch) -> Attempt {
        let Ok(mut client) = self.directory.client(leader, Lane::Bulk) else { return Ok(None) };
        let proposal = client.propose(wire::ProposeRequest { batch: batch.encode_to_vec().into() });
        match self.while_it_leads(leader, timeout(limits::COMMIT_WAIT, proposal)).await {
            Some(Ok(Ok(response))) => {
                let wire::ProposeResponse { index, responses } = response.into_inner();
                let outcomes = responses.into_iter().map(Into::into).collect();
                Ok(index.map(|index| Committed { index, outcomes }))
            }
            Some(Ok(Err(status))) if never_sent(&status) => Ok(None),
            _ => Err(unknown("the leader did not answer")),
        }
    }

    async fn ask_for_read_index(&self, leader: &Peer) -> Option<u64> {
        let mut client = self.directory.client(leader, Lane::Control).ok()?;
        let asked = timeout(limits::PEER_CALL, client.read_index(wire::Empty {}));
        Some(self.while_it_leads(leader, asked).await?.ok()?.ok()?.into_inner().index)
    }

    async fn replacement_of(&self, leader: &Peer) {
        let mut leadership = self.leadership.subscribe();
        let _ = leadership.wait_for(|now| now.leader.as_ref().is_some_and(|it| it != leader)).await;
    }

    /// Gives up on a call to `leader` soon after another has taken its place.
    async fn while_it_leads<T>(&self, leader: &Peer, call: impl Future<Output = T>) -> Option<T> {
        let replaced = async {
            self.replacement_of(leader).await;
            sleep(limits::OLD_LEADER_GRACE).await;
        };
        tokio::select! {
            biased;
            answer = call => Some(answer),
            () = replaced => None,
        }
    }
}

/// Paces the attempts of one call. Holding it through an election beats refusing it, since the
/// caller could do no better than to come back.
struct Attempts {
    leadership: tokio::sync::watch::Receiver<super::Leadership>,
    deadline: Instant,
    first: bool,
}

impl Attempts {
    fn new(cluster: &Cluster, deadline: Instant) -> Self {
        Self { leadership: cluster.leadership.subscribe(), deadline, first: true }
    }

    async fn next_leader(&mut self) -> Result<Peer, Error> {
        loop {
            if !std::mem::take(&mut self.first) {
                let _ = timeout(limits::LEADER_RETRY, self.leadership.changed()).await;
            }
            if Instant::now() >= self.deadline {
                let message = "the node cannot reach a quorum; try again, or try another node";
                return Err(Error::new(Code::Unavailable, message));
            }
            if let Some(leader) = self.leadership.borrow_and_update().leader.clone() {
                return Ok(leader);
            }
        }
    }
}

fn unknown(cause: &str) -> Error {
    let message = format!(
        "{cause}, so the write may or may not be recorded; send it again with the same operation ID"
    );
    Error::new(Code::OutcomeUnknown, message)
}
