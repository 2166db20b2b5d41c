//! How long an operator waits for a backup, a restore, and a node that starts from nothing.

use anyhow::Result;
use blackboard_harness::Plan;
use blackboard_load::figures::{Figures, Metric};
use tokio::time::{Duration, Instant, sleep};

use super::Bench;
use crate::usage;

impl Bench {
    /// The memory is the peak of any node in those three, from a restart after the filling.
    pub(super) async fn operate(&mut self, entries: usize) -> Result<Figures> {
        super::fill(self.connect_to_leader().await?, self.ledger.clone(), entries).await?;
        let cluster = self.cluster()?;
        for node in &mut cluster.nodes {
            node.stop().await?;
        }
        cluster.start().await?;
        let (file, started) = (cluster.folder().join("backup"), Instant::now());
        let backup = cluster.administrator().back_up(&file, |_, _| {}).await?;
        let backed_up = started.elapsed();

        let (new, started) = (Plan::default().start().await?, Instant::now());
        new.administrator().restore(&file, |_, _| {}).await?;
        let restored = started.elapsed();
        let restoring_memory =
            usage::peak_memory_mib(&Vec::from_iter(new.nodes.iter().filter_map(|it| it.pid())))?;
        drop(new);

        let follower = cluster.follower().await?;
        let node = &mut cluster.nodes[follower];
        node.wipe()?;
        let started = Instant::now();
        node.start()?;
        while !node.is_ready().await {
            anyhow::ensure!(
                node.is_running() && started.elapsed() < Duration::from_secs(600),
                "{}",
                node.log()
            );
            sleep(Duration::from_millis(20)).await;
        }
        let caught_up = started.elapsed();
        Ok(Figures::default()
            .with(Metric::BackupMb, backup.bytes as f64 / 1e6)
            .with(Metric::BackupS, backed_up.as_secs_f64())
            .with(Metric::RestoreS, restored.as_secs_f64())
            .with(Metric::CatchUpS, caught_up.as_secs_f64())
            .with(
                Metric::MemoryMib,
                restoring_memory.max(usage::peak_memory_mib(&self.deployment.pids())?),
            ))
    }
}
