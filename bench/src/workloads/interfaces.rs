//! What the command line, the tools for models and the Python package cost.

use std::{path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use blackboard_harness::{Http, Mcp};
use blackboard_load::{
    USUAL_BYTES,
    connection::SHARED_CASE,
    figures::{Figures, Latencies, Metric},
    ledger,
};
use itertools::Itertools;
use serde_json::json;
use tokio::{process::Command, time::Instant};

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

    pub(super) async fn appends_from_python(
        &self,
        python: &Path,
        agents: usize,
    ) -> Result<Figures> {
        let (target, token) = self.deployment.for_python(self.nodes[0])?;
        let seconds = self.time.as_secs_f64();
        let mut command = Command::new(python);
        command.args(["-c", include_str!("../../python/append.py")]).args(target);
        command.args([agents.to_string(), USUAL_BYTES.to_string(), seconds.to_string()]);
        command.envs(token.map(|it| ("BLACKBOARD_TOKEN", it))).kill_on_drop(true);
        let output = command.stderr(Stdio::inherit()).output().await?;
        ensure!(output.status.success(), "Python failed");
        let (mut latencies, mut count) = (Latencies::default(), 0.0);
        for line in String::from_utf8(output.stdout)?.lines() {
            let (case, payload, micros) = line.split(' ').collect_tuple().context("a bad line")?;
            self.ledger.acknowledge(ledger::fingerprint(case, payload.as_bytes()));
            if let Ok(micros) = micros.parse() {
                latencies.record(Duration::from_micros(micros));
                count += 1.0;
            }
        }
        ensure!(count > 0.0, "nothing was done");
        Ok(Figures::default().with(Metric::PerSecond, count / seconds).with_latencies(&latencies))
    }

    async fn append_one(&self) -> Result<()> {
        self.agent(&self.connect_to_leader().await?, USUAL_BYTES)
            .on_shared_case()
            .append()
            .await
            .map(drop)
    }
}
