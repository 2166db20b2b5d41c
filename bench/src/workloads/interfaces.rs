//! What the command line and the tools for models cost one caller.

use anyhow::{Result, ensure};
use blackboard_harness::{Http, Mcp};
use blackboard_load::{
    USUAL_BYTES,
    connection::SHARED_CASE,
    figures::{Figures, Latencies, Metric},
};
use serde_json::json;
use tokio::time::Instant;

use super::Bench;

impl Bench {
    /// From the start of the process to its end.
    pub(super) async fn read_by_command(&self) -> Result<Figures> {
        self.append_one().await?;
        let mut command = self.deployment.read_command(self.nodes[0], SHARED_CASE)?;
        let (mut latencies, end) = (Latencies::default(), Instant::now() + self.time);
        while Instant::now() < end {
            let started = Instant::now();
            let output = command.output().await?;
            latencies.record(started.elapsed());
            ensure!(output.status.success() && output.stdout.len() > USUAL_BYTES, "{output:?}");
        }
        Ok(Figures::default().with_latencies(&latencies))
    }

    /// Reads by turns through a tool and through the client crate.
    pub(super) async fn read_by_tool(&mut self, over_stdio: bool) -> Result<Figures> {
        self.append_one().await?;
        let (leader, end) = (self.nodes[0], Instant::now() + self.time);
        let cluster = self.cluster()?;
        let token = cluster.token("model").await?;
        let mut mcp = match over_stdio {
            true => Mcp::start(cluster.command("blackboard", &token)?.arg("mcp")).await?,
            false => Mcp::over(&Http::new(cluster.nodes[leader].url()).with_token(&token)),
        };
        let (case, [mut by_tool, mut by_crate]) =
            (cluster.client(&token).case(SHARED_CASE), <[Latencies; 2]>::default());
        while Instant::now() < end {
            let started = Instant::now();
            ensure!(
                mcp.call("blackboard_read", json!({"case_id": SHARED_CASE})).await?["revision"]
                    == 1
            );
            by_tool.record(started.elapsed());
            let started = Instant::now();
            ensure!(case.read(0).await?.revision == 1);
            by_crate.record(started.elapsed());
        }
        let [figures, base] = [by_tool, by_crate].map(|it| Figures::default().with_latencies(&it));
        let added_ms = figures.0[&Metric::P50Ms] - base.0[&Metric::P50Ms];
        Ok(figures.with(Metric::AddedMs, added_ms))
    }

    async fn append_one(&self) -> Result<()> {
        self.agent(&self.connect_to_leader().await?, USUAL_BYTES)
            .on_shared_case()
            .append()
            .await
            .map(drop)
    }
}
