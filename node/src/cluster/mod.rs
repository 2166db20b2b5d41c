//! This node among the others. Whoever leads, the rest of the node sees two things: [`commit`] a
//! batch, and get a [`read_index`].
//!
//! [`commit`]: Cluster::commit
//! [`read_index`]: Cluster::read_index

mod admission;
mod clock;
mod formation;
mod leader;
mod scrub;
mod status;
mod upkeep;

use std::sync::{Arc, atomic::AtomicBool};

use blackboard_machine::Fault;
pub use clock::{Clock, wall_clock_ms};
pub use leader::Committed;
use openraft::async_runtime::WatchReceiver;
use tokio::sync::{Mutex, RwLock, watch};

use crate::{
    folder::Folder,
    halt::{Cause, Halt},
    monitor,
    peers::{Directory, Network, Pacing, Peer},
    raft::{self, Raft, StoredMembership},
    settings::PeerSettings,
    storage::{Log, State, Store},
};

/// Who leads, as far as this node knows.
#[derive(Clone, Default, PartialEq)]
pub struct Leadership {
    pub leader: Option<Peer>,
    pub term: u64,
}

pub struct Cluster {
    pub me: Peer,
    pub raft: Raft,
    pub state: Arc<State>,
    pub directory: Arc<Directory>,
    pub folder: Arc<Folder>,
    pub halt: Halt,
    pub leadership: watch::Sender<Leadership>,
    /// Whether the last quorum check passed, with this replica caught up to it.
    pub in_touch: AtomicBool,
    /// Whether anyone has waited here for entries lately.
    pub has_subscribers: AtomicBool,
    pub pacing: Arc<Pacing>,
    log: Log,
    clock: Arc<Clock>,
    purging: Arc<RwLock<()>>,
    /// Held during a change of membership.
    admitting: Mutex<()>,
}

impl Cluster {
    pub async fn start(
        folder: Arc<Folder>,
        Store { log, applier, state }: Store,
        peers: Option<PeerSettings>,
        halt: Halt,
    ) -> anyhow::Result<Arc<Self>> {
        let identity = folder.identity();
        let me = Peer { id: identity.node_id, name: identity.name };
        let directory = Arc::new(Directory::new(peers, folder.clone())?);
        let network = Network {
            pacing: Arc::new(Pacing::new(directory.names().len())),
            directory: directory.clone(),
            clock: Arc::new(Clock::new(me.id)),
            state: state.clone(),
            halt: halt.clone(),
            purging: Arc::default(),
        };
        let Network { clock, pacing, purging, .. } = network.clone();
        let config = Arc::new(raft::config().validate()?);
        let raft = Raft::new(me.id, config, network, log.clone(), applier).await?;
        Ok(Arc::new(Self {
            me,
            raft,
            state,
            directory,
            folder,
            halt,
            leadership: watch::Sender::default(),
            in_touch: AtomicBool::new(false),
            has_subscribers: AtomicBool::new(false),
            pacing,
            log,
            clock,
            purging,
            admitting: Mutex::new(()),
        }))
    }

    /// Runs the node's background duties, until one of them halts it.
    pub async fn keep_up(self: Arc<Self>, snapshot_every_bytes: u64) -> anyhow::Result<()> {
        let Err(cause) = tokio::select! {
            ended = self.follow_leadership() => ended,
            ended = self.keep_membership() => ended,
            ended = self.keep_deadlines() => ended,
            ended = self.keep_scrubbing() => ended,
            ended = self.keep_log_short(snapshot_every_bytes) => ended,
        };
        self.halt.now(cause);
        Ok(())
    }

    pub async fn stop(&self) -> Result<(), Fault> {
        let _ = self.raft.shutdown().await;
        self.state.clone().flush().await?;
        self.state.cancel_compaction();
        Ok(())
    }

    pub fn leads(&self) -> bool {
        self.leadership.borrow().leader.as_ref() == Some(&self.me)
    }

    /// Whether this node votes, with no change of voters under way.
    pub fn is_settled_voter(&self) -> bool {
        let membership = self.membership();
        matches!(&membership.get_joint_config()[..], [voters] if voters.contains(&self.me.id))
    }

    fn membership(&self) -> Arc<StoredMembership> {
        self.raft.server_metrics().borrow_watched().membership_config.clone()
    }

    async fn follow_leadership(&self) -> Duty {
        let mut metrics = self.raft.server_metrics();
        loop {
            let now = {
                let metrics = metrics.borrow_watched();
                let peer = |id| {
                    Some(Peer { id, name: metrics.membership_config.get_node(&id)?.name.clone() })
                };
                Leadership {
                    leader: metrics.current_leader.and_then(peer),
                    term: metrics.vote.leader_id.term,
                }
            };
            if *self.leadership.borrow() != now {
                if let Some(leader) = &now.leader {
                    tracing::info!(
                        node = self.me.name,
                        leader = leader.name,
                        term = now.term,
                        "new leader"
                    );
                    metrics::counter!(monitor::LEADER_CHANGES).increment(1);
                }
                self.leadership.send_replace(now);
            }
            if metrics.changed().await.is_err() {
                let fatal = self.raft.metrics().borrow_watched().running_state.clone().err();
                return Err(Cause::Other(format!("Raft stopped: {fatal:?}")));
            }
        }
    }
}

/// A background duty ends only with a cause to halt.
type Duty = Result<std::convert::Infallible, Cause>;
