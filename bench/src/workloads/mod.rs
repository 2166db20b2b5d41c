//! The workloads: which load goes to which node, and what is done to the cluster meanwhile.

mod applications;
mod artifacts;
mod endurance;
mod failover;
mod interfaces;
mod operations;
mod queues;
mod searches;
mod subscribers;
mod throughput;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
pub use throughput::Via;

use blackboard_load::{
    Agent, Connection, Meter, Tasks, USUAL_BYTES, beside,
    figures::{Figures, Metric},
    keep_appending,
    ledger::Ledger,
};

use crate::{
    systems::{Deployment, NODES, Programs},
    usage,
};

#[derive(Clone, Copy)]
pub enum Drive {
    Appends { agents: usize, bytes: usize, via: Via },
    Reads { agents: usize },
    Race { agents: usize },
    WakeUp,
    FanOut { subscribers: usize, hosts: usize },
    Idle { subscribers: usize, agents: usize },
    Evidence { agents: usize },
    Newest { versions: usize },
    Forks { artifacts: usize },
    Work { workers: usize },
    LongQueue { pending: usize },
    Stampede { workers: usize },
    Command,
    Python { agents: usize },
    Tool { over_stdio: bool },
    Search { entries: usize },
    SearchAfterWrite,
    AppendsWhileSearched { agents: usize },
    Erase { entries: usize },
    Operate { entries: usize },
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

    pub async fn measure(mut self, drive: Drive, programs: &Programs) -> Result<Figures> {
        let mut figures = match drive {
            Drive::Appends { agents, bytes, via } => self.appends(agents, bytes, via).await,
            Drive::Reads { agents } => self.reads(agents).await,
            Drive::Race { agents } => self.race(agents).await,
            Drive::WakeUp => self.wake_up().await,
            Drive::FanOut { subscribers, hosts } => self.fan_out(subscribers, hosts).await,
            Drive::Idle { subscribers, agents } => self.idle(subscribers, agents).await,
            Drive::Evidence { agents } => self.evidence(agents).await,
            Drive::Newest { versions } => self.newest_version(versions).await,
            Drive::Forks { artifacts } => self.fork_and_merge(artifacts).await,
            Drive::Work { workers } => self.work(workers).await,
            Drive::LongQueue { pending } => self.long_queue(pending).await,
            Drive::Stampede { workers } => self.stampede(workers).await,
            Drive::Python { agents } => self.appends_from_python(&programs.python, agents).await,
            Drive::Command => self.read_by_command().await,
            Drive::Tool { over_stdio } => self.read_by_tool(over_stdio).await,
            Drive::Search { entries } => self.search(entries).await,
            Drive::SearchAfterWrite => self.search_after_write().await,
            Drive::AppendsWhileSearched { agents } => self.appends_while_searched(agents).await,
            Drive::Erase { entries } => self.erase(entries).await,
            Drive::Operate { entries } => self.operate(entries).await,
            Drive::Stop(signal) => self.stop_leader(signal).await,
            Drive::Endure { entries, time } => self.endure(entries, time).await,
        }?;
        let memory = usage::peak_memory_mib(&self.deployment.pids())?;
        figures.0.entry(Metric::MemoryMib).or_insert(memory);
        self.ledger.verify(self.deployment.replay(self.nodes[1]).await?).await?;
        Ok(figures)
    }

    async fn window(&self, meter: &Meter, tasks: Tasks) -> Result<Figures> {
        let pids = self.deployment.pids();
        meter.window(tasks, self.time, || usage::cpu(&pids).map(Some)).await
    }

    async fn connect_to_leader(&self) -> Result<Arc<dyn Connection>> {
        self.deployment.connect(&self.nodes).await
    }

    fn agent(&self, connection: &Arc<dyn Connection>, bytes: usize) -> Agent {
        Agent::new(connection.clone(), self.ledger.clone(), bytes)
    }
}

/// Appends as fast as it can, until `ledger` has this many entries.
async fn fill(connection: Arc<dyn Connection>, ledger: Arc<Ledger>, entries: usize) -> Result<()> {
    let agents = (0..1024).map(|_| Agent::new(connection.clone(), ledger.clone(), USUAL_BYTES));
    let filled = async {
        while ledger.count() < entries {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    };
    beside(&mut keep_appending(agents, &Meter::default()), filled).await
}
