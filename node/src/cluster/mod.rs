//! This node among the others. Whoever leads, the rest of the node sees two things: [`commit`] a
//! batch, and get a [`read_index`].
//!
//! [`commit`]: Cluster::commit
//! [`read_index`]: Cluster::read_index

mod admission;
mod clock;
mod comparison;
mod formation;
mod leader;
mod members;
mod presence;
mod problems;
mod scrub;
mod space;
mod status;
mod upkeep;

use std::sync::{Arc, atomic::AtomicBool};

use blackboard_machine::{Fault, restore};
pub use clock::{Clock, wall_clock_ms};
pub use leader::Committed;
use openraft::async_runtime::WatchReceiver;
pub use space::Space;
use tokio::sync::{Mutex, RwLock, watch};

use crate::{
    folder::Folder,
    halt::{Cause, Halt},
    monitor,
    peers::{Directory, Network, Pacing, Peer},
    raft::{self, NodeId, Raft, StoredMembership},
    search::{Contents, Endpoint, Indexes},
    settings::PeerSettings,
    storage::{Checkpoint, Log, State, Store},
    tls::Tls,
};

/// Who leads, as far as this node knows.
#[derive(Clone, Default, PartialEq)]
pub struct Leadership {
    pub leader: Option<Peer>,
    pub term: u64,
}

/// The settings that a node's duties go by.
pub struct Options {
    pub feature_level: u32,
    pub disk_reserve_bytes: Option<u64>,
    pub snapshot_every_bytes: u64,
    pub client_tls: Option<Arc<Tls>>,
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
    pub callers: presence::Callers,
    pub pacing: Arc<Pacing>,
    pub space: Arc<Space>,
    pub indexes: Arc<Indexes>,
    pub traffic: status::Traffic,
    options: Options,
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
        options: Options,
        endpoint: Option<Endpoint>,
        halt: Halt,
    ) -> anyhow::Result<Arc<Self>> {
        options.check_level(state.applied().level)?;
        let identity = folder.identity();
        let me = Peer { id: identity.node_id, name: identity.name };
        let directory = Arc::new(Directory::new(peers, folder.clone())?);
        let network = Network {
            pacing: Arc::default(),
            space: Arc::default(),
            directory: directory.clone(),
            clock: Arc::new(Clock::new(me.id)),
            state: state.clone(),
            halt: halt.clone(),
            purging: Arc::default(),
        };
        let Network { clock, pacing, space, purging, .. } = network.clone();
        let config = Arc::new(raft::config().validate()?);
        let raft = Raft::new(me.id, config, network, log.clone(), applier).await?;
        Ok(Arc::new(Self {
            indexes: Indexes::new(
                folder.store().join("search"),
                state.clone(),
                space.clone(),
                endpoint,
            ),
            traffic: Default::default(),
            me,
            raft,
            state,
            directory,
            folder,
            halt,
            leadership: watch::Sender::default(),
            in_touch: AtomicBool::new(false),
            has_subscribers: AtomicBool::new(false),
            callers: Default::default(),
            pacing,
            space,
            options,
            log,
            clock,
            purging,
            admitting: Mutex::new(()),
        }))
    }

    /// Runs the node's background duties, until one of them halts it.
    pub async fn keep_up(self: Arc<Self>) -> anyhow::Result<()> {
        let Err(cause) = tokio::select! {
            ended = self.follow_leadership() => ended,
            ended = self.keep_membership() => ended,
            ended = self.keep_deadlines() => ended,
            ended = self.keep_scrubbing() => ended,
            ended = self.keep_log_short() => ended,
            fault = self.indexes.keep_current(Contents::Words) => Err(fault.into()),
            fault = self.indexes.keep_current(Contents::Meanings), if self.indexes.endpoint.is_some() => Err(fault.into()),
            ended = self.keep_level() => ended,
            ended = self.keep_measuring_space() => ended,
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

    /// Whether this node is a member, with no change of voters under way, and not waiting to take
    /// the place of its former self.
    pub fn is_settled(&self) -> bool {
        let membership = self.membership();
        let [voters] = &membership.get_joint_config()[..] else { return false };
        let mut namesakes =
            membership.nodes().filter(|it| it.1.name == self.me.name).map(|it| *it.0);
        voters.contains(&self.me.id)
            || (namesakes.next(), namesakes.next()) == (Some(self.me.id), None)
    }

    pub fn voters(&self) -> Vec<NodeId> {
        self.membership().voter_ids().collect()
    }

    pub fn is_short_of_space(&self) -> bool {
        self.space.is_short(|id| self.membership().voter_ids().any(|voter| voter == id))
    }

    pub fn is_restoring(&self) -> bool {
        self.state.read(|view| restore::under_way(view)).is_ok_and(|backup| backup.is_some())
    }

    pub fn certificates(&self) -> impl Iterator<Item = &Arc<Tls>> {
        self.options.client_tls.iter().chain(&self.directory.tls)
    }

    /// The state as it would be if every entry of this node's log were committed.
    pub async fn checkpoint_with_whole_log(&self) -> Result<Checkpoint, Fault> {
        Checkpoint::of(self.state.clone())
            .await?
            .brought_forward(self.state.clone(), self.log.clone())
            .await
    }

    fn membership(&self) -> Arc<StoredMembership> {
        self.raft.server_metrics().borrow_watched().membership_config.clone()
    }

    async fn follow_leadership(&self) -> Duty {
        let mut metrics = self.raft.server_metrics();
        loop {
            let now = {
                let metrics = metrics.borrow_watched();
                self.directory.follow(&metrics.membership_config);
                self.pacing.follow(metrics.membership_config.get_joint_config());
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

impl Options {
    fn check_level(&self, level: u32) -> Result<(), Cause> {
        if level > self.feature_level { Err(self.outdated()) } else { Ok(()) }
    }

    fn outdated(&self) -> Cause {
        Cause::Other(format!(
            "the cluster is past feature level {}; upgrade this node, or drop --feature-level",
            self.feature_level
        ))
    }
}

/// A background duty ends only with a cause to halt.
type Duty = Result<std::convert::Infallible, Cause>;
