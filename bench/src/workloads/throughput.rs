//! Appending and reading as fast as the system allows.

use anyhow::{Result, ensure};

use super::{
    Agent, Bench, USUAL_BYTES,
    window::{Meter, Tasks},
};
use crate::figures::Figures;

/// How agents reach the cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    /// One shared connection to the leader, which is each system's best case.
    Leader,
    Follower,
    OwnConnections,
    Unary,
}

pub fn keep_appending(agents: impl IntoIterator<Item = Agent>, meter: &Meter) -> Tasks {
    let run = |mut agent: Agent| {
        let meter = meter.clone();
        async move {
            loop {
                meter.time(agent.append()).await?;
            }
        }
    };
    agents.into_iter().map(run).collect()
}

impl Bench {
    pub(super) async fn agents(&self, count: usize, bytes: usize, via: Via) -> Result<Vec<Agent>> {
        let mut connections = Vec::new();
        for _ in 0..if via == Via::OwnConnections { count } else { 1 } {
            connections.push(match via {
                Via::Leader | Via::OwnConnections => self.connect_to_leader().await?,
                Via::Follower => self.deployment.connect(&self.nodes[1..2]).await?,
                Via::Unary => self.deployment.connect_unary(self.nodes[0]).await?,
            });
        }
        Ok(connections.iter().cycle().take(count).map(|it| self.agent(it, bytes)).collect())
    }

    pub(super) async fn appends(&self, agents: usize, bytes: usize, via: Via) -> Result<Figures> {
        let meter = Meter::default();
        self.window(&meter, keep_appending(self.agents(agents, bytes, via).await?, &meter)).await
    }

    /// A loser tries again at once, from the version that its refusal gave. Only winners count.
    pub(super) async fn race(&self, agents: usize) -> Result<Figures> {
        let (meter, agents) = (Meter::default(), self.agents(agents, USUAL_BYTES, Via::Leader));
        let racers = agents.await?.into_iter().map(Agent::on_shared_case);
        self.window(&meter, keep_appending(racers, &meter)).await
    }

    pub(super) async fn reads(&self, agents: usize) -> Result<Figures> {
        let (meter, mut tasks) = (Meter::default(), Tasks::new());
        let mut readers = Vec::new();
        for mut agent in self.agents(agents, USUAL_BYTES, Via::Leader).await? {
            readers.push((agent.append().await?, agent));
        }
        // NATS may answer from a replica that has yet to catch up.
        tokio::time::sleep(self.time / 8).await;
        for (newest, Agent { connection, case, .. }) in readers {
            let meter = meter.clone();
            tasks.spawn(async move {
                loop {
                    let read = meter.time(connection.newest(&case)).await?;
                    ensure!(read == newest, "a read returned something else");
                }
            });
        }
        self.window(&meter, tasks).await
    }
}
