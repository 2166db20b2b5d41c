//! An operator who changes the members, and does not wait for the other faults to end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use blackboard_client::Client;
use blackboard_harness::Cluster;
use tokio::{task::JoinSet, time::sleep};

use super::{Episode, Fault, Nemesis};

const PATIENCE: Duration = Duration::from_millis(500);

pub struct Operator {
    client: Client,
    /// The node that is removed, and brought back.
    name: String,
    /// The changes that the cluster has acknowledged, bringing the node back aside.
    changes: Arc<AtomicU64>,
    change: JoinSet<()>,
    repair: JoinSet<()>,
}

impl Operator {
    pub fn new(cluster: &Cluster, node: usize) -> Self {
        let (client, name) =
            (cluster.administrator().with_deadline(PATIENCE), cluster.nodes[node].name.clone());
        Self {
            client,
            name,
            changes: Arc::default(),
            change: JoinSet::new(),
            repair: JoinSet::new(),
        }
    }

    /// It never ends, since a removal of unknown outcome may take effect at any time.
    fn keep_bringing_back(&mut self) {
        let (client, name) = (self.client.clone(), self.name.clone());
        self.repair.spawn(async move {
            loop {
                sleep(PATIENCE).await;
                let Ok(status) = client.status().await else { continue };
                let _ = match status
                    .members
                    .iter()
                    .filter(|it| it.name == name)
                    .map(|it| it.voter)
                    .max()
                {
                    None => client.member(&name).add(None).await,
                    Some(false) => client.member(&name).promote().await,
                    Some(true) => continue,
                };
            }
        });
    }
}

impl Nemesis {
    pub(super) fn begin_on_members(&mut self, episode: &mut Episode) -> Result<()> {
        let (operator, rejoin) = (&mut self.operator, episode.step.fault == Fault::Rejoin);
        if rejoin && operator.repair.is_empty() {
            operator.keep_bringing_back();
        }
        // The leader often comes first.
        let node = if rejoin { self.unlucky } else { episode.nodes[1] };
        (episode.nodes, episode.baseline) = (vec![node], operator.changes.load(Ordering::Relaxed));
        let (member, changes) =
            (operator.client.member(&self.cluster.nodes[node].name), operator.changes.clone());
        operator.change.spawn(async move {
            while if rejoin { member.remove().await } else { member.lead().await }.is_err() {
                sleep(PATIENCE / 5).await;
            }
            changes.fetch_add(1, Ordering::Relaxed);
        });
        Ok(())
    }

    pub(super) fn end_on_members(&mut self, episode: &mut Episode) -> Result<()> {
        self.operator.change = JoinSet::new();
        episode.took_effect = self.operator.changes.load(Ordering::Relaxed) > episode.baseline;
        Ok(())
    }
}
