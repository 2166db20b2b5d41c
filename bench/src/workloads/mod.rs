//! The workloads. Each agent is a closed loop: it makes its next call when the last has returned.

mod agent;
mod applications;
mod endurance;
mod failover;
mod subscribers;
mod throughput;
mod window;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use throughput::Via;

use self::agent::Agent;
use crate::{
    figures::{Figures, Metric},
    ledger::Ledger,
    systems::{Connection, Deployment, NODES},
    usage,
};

/// The size of an observation, where a workload names no other.
pub const USUAL_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub enum Drive {
    Appends { agents: usize, bytes: usize, via: Via },
    Reads { agents: usize },
    Race { agents: usize },
    WakeUp,
    FanOut { subscribers: usize, hosts: usize },
    Idle { subscribers: usize, agents: usize },
    Evidence { agents: usize },
    Erase { entries: usize },
    Stop(blackboard_harness::Signal),
    Endure { entries: usize, time: Duration },
}

/// One cluster, for one measurement.
pub struct Bench {
    deployment: Box<dyn Deployment>,
    ledger: Arc<Ledger>,
    time: Duration,
    /// The leader, and then its followers.
    nodes: [usize; NODES],
}

impl Bench {
    pub async fn start(deployment: Box<dyn Deployment>, time: Duration) -> Result<Self> {
        let leader = deployment.leader().await?;
        let nodes = std::array::from_fn(|offset| (leader + offset) % NODES);
        Ok(Self { deployment, ledger: Arc::default(), time, nodes })
    }

    pub async fn measure(mut self, drive: Drive) -> Result<Figures> {
        let mut figures = match drive {
            Drive::Appends { agents, bytes, via } => self.appends(agents, bytes, via).await,
            Drive::Reads { agents } => self.reads(agents).await,
            Drive::Race { agents } => self.race(agents).await,
            Drive::WakeUp => self.wake_up().await,
            Drive::FanOut { subscribers, hosts } => self.fan_out(subscribers, hosts).await,
            Drive::Idle { subscribers, agents } => self.idle(subscribers, agents).await,
            Drive::Evidence { agents } => self.evidence(agents).await,
            Drive::Erase { entries } => self.erase(entries).await,
            Drive::Stop(signal) => self.stop_leader(signal).await,
            Drive::Endure { entries, time } => self.endure(entries, time).await,
        }?;
        let memory = usage::peak_memory_mib(&self.deployment.pids())?;
        figures.0.entry(Metric::MemoryMib).or_insert(memory);
        self.ledger.verify(self.deployment.replay(self.nodes[1]).await?).await?;
        Ok(figures)
    }

    async fn connect_to_leader(&self) -> Result<Arc<dyn Connection>> {
        self.deployment.connect(&self.nodes).await
    }

    fn agent(&self, connection: &Arc<dyn Connection>, bytes: usize) -> Agent {
        Agent::new(connection.clone(), self.ledger.clone(), bytes)
    }
}
