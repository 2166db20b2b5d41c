//! Appending and reading as fast as the system allows.

use anyhow::Result;
use blackboard_load::{Agent, Meter, USUAL_BYTES, figures::Figures, keep_appending, keep_reading};

use super::Bench;

/// How agents reach the cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    /// One shared connection to the leader, which is each system's best case.
    Leader,
    Follower,
    OwnConnections,
    Unary,
    Json,
    /// To the leader, as versions of artifacts.
    Versioned,
}

impl Bench {
    pub(super) async fn agents(&self, count: usize, bytes: usize, via: Via) -> Result<Vec<Agent>> {
        let mut connections = Vec::new();
        for _ in 0..if via == Via::OwnConnections { count } else { 1 } {
            connections.push(match via {
                Via::Leader | Via::OwnConnections => self.connect_to_leader().await?,
                Via::Follower => self.deployment.connect(&self.nodes[1..2]).await?,
                Via::Versioned => self.deployment.connect_versioned(self.nodes[0]).await?,
                Via::Json => self.deployment.connect_json(self.nodes[0])?,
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
        let (meter, agents) =
            (Meter::default(), self.agents(agents, USUAL_BYTES, Via::Leader).await?);
        // NATS may answer from a replica that has yet to catch up.
        self.window(&meter, keep_reading(agents, self.time / 8, &meter).await?).await
    }
}
