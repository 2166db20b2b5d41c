//! A long run, through many compactions and snapshots.

use std::time::Duration;

use anyhow::{Context, Result};
use blackboard_harness::Cluster;
use tokio::time::{Instant, sleep, sleep_until};

use blackboard_load::{
    Meter, USUAL_BYTES, beside,
    figures::{Figures, Metric},
    keep_appending,
};

use super::{Bench, Via};
use crate::usage;

const AGENTS: usize = 64;

impl Bench {
    /// Times each tenth of the way to `entries`, keeps up the load until `time` has passed too, and
    /// then times a restart of all the nodes after SIGKILL.
    pub(super) async fn endure(&mut self, entries: usize, time: Duration) -> Result<Figures> {
        let (term_before, end) = (term(self.cluster()?).await?, Instant::now() + time);
        let pids = self.deployment.pids();
        let agents = self.agents(AGENTS, USUAL_BYTES, Via::Leader).await?;
        let mut tasks = keep_appending(agents, &Meter::default());
        let (mut seconds, mut memory) = (Vec::new(), Vec::new());
        let tenths = beside(&mut tasks, async {
            for tenth in 1..=10 {
                let started = Instant::now();
                while self.ledger.count() < entries * tenth / 10 {
                    sleep(Duration::from_millis(20)).await;
                }
                seconds.push(started.elapsed().as_secs_f64());
                memory.push(usage::peak_memory_mib(&pids)?);
                eprintln!(
                    "  {tenth}/10: {:.1} s, {:.0} MiB",
                    seconds[tenth - 1],
                    memory[tenth - 1]
                );
            }
            sleep_until(end).await;
            usage::peak_memory_mib(&pids)
        });
        let final_memory = tenths.await?;
        tasks.shutdown().await;

        let cluster = self.cluster()?;
        let elections = term(cluster).await? - term_before;
        cluster.nodes.iter_mut().for_each(|node| node.kill());
        let killed = Instant::now();
        cluster.start().await?;
        let slowest = seconds.iter().copied().fold(0.0, f64::max);
        Ok(Figures::default()
            .with(Metric::PerSecond, entries as f64 / seconds.iter().sum::<f64>())
            .with(Metric::SlowestTenthPercent, 100.0 * seconds[0] / slowest)
            .with(Metric::EarlyMemoryMib, memory[0])
            .with(Metric::MemoryMib, final_memory)
            .with(Metric::Elections, elections)
            .with(Metric::Entries, self.ledger.count() as f64)
            .with(Metric::RestartMs, killed.elapsed().as_secs_f64() * 1e3))
    }

    pub(super) fn cluster(&mut self) -> Result<&mut Cluster> {
        self.deployment.as_blackboard().context("only Blackboard runs this workload")
    }
}

pub async fn term(cluster: &Cluster) -> Result<f64> {
    let leader = &cluster.nodes[cluster.leader().await?];
    leader.metric("blackboard_term").await.context("the leader has no metrics")
}
