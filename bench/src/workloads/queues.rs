//! Workers on a queue of tasks.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use blackboard_client::{Case, NewTask};
use blackboard_harness::{Cluster, eventually};
use blackboard_load::{
    Meter, Tasks, USUAL_BYTES,
    figures::{Figures, Latencies, Metric},
    ledger,
};
use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use parking_lot::Mutex;
use tokio::{sync::mpsc, time::Instant};

use super::{Bench, applications::deploy};
use crate::usage;

/// More than any system gets through in a second.
const TASKS_PER_SECOND: f64 = 24_000.0;
const BATCH: usize = 100;
const WORKERS: usize = 64;
const LONE_TASKS: usize = 500;

impl Bench {
    /// One claim and its completion count as one. The queue is filled beforehand.
    pub(super) async fn work(&self, workers: usize) -> Result<Figures> {
        let queue = self.deployment.queue(self.nodes[0]).await?;
        let batches = (1.25 * self.time.as_secs_f64() * TASKS_PER_SECOND) as usize / BATCH;
        let batch = |_| queue.add((0..BATCH).map(|_| ledger::payload(USUAL_BYTES)).collect());
        stream::iter(0..batches).map(batch).buffer_unordered(8).try_collect::<()>().await?;
        let (meter, mut tasks, done) =
            (Meter::default(), Tasks::new(), Arc::<Mutex<HashSet<_>>>::default());
        for worker in 0..workers {
            let (meter, queue, done) = (meter.clone(), queue.clone(), done.clone());
            tasks.spawn(async move {
                loop {
                    let payload = meter.time(queue.work(worker)).await?;
                    ensure!(
                        done.lock().insert(ledger::fingerprint("", &payload)),
                        "a task was completed twice"
                    );
                }
            });
        }
        self.window(&meter, tasks).await
    }

    /// Works by turns on a queue of 100 and on a long one. Each completion adds a task.
    pub(super) async fn long_queue(&mut self, pending: usize) -> Result<Figures> {
        let agent = deploy(self.cluster()?).await?.1;
        let cases = [agent.case("few"), agent.case("many")];
        for (case, count) in cases.iter().zip([100, pending]) {
            for _ in 0..count / BATCH {
                case.write((0..BATCH).map(|_| task().into())).await?;
            }
            case.write((0..WORKERS).map(|_| task().into())).await?;
        }
        let mut rates = [0.0; 2];
        for index in [0, 1, 1, 0] {
            let (meter, mut tasks) = (Meter::default(), Tasks::new());
            for _ in 0..WORKERS {
                let (meter, case) = (meter.clone(), cases[index].clone());
                tasks.spawn(async move {
                    loop {
                        meter.time(replace_one(&case)).await?;
                    }
                });
            }
            rates[index] +=
                meter.window(tasks, self.time / 2, || Ok(None)).await?.0[&Metric::PerSecond] / 2.0;
        }
        Ok(Figures::default()
            .with(Metric::PerSecond, rates[1])
            .with(Metric::OfFewPercent, 100.0 * rates[1] / rates[0]))
    }

    /// Adds one task at a time while many workers wait, spread over the nodes. The time is until one
    /// of them has it.
    pub(super) async fn stampede(&mut self, workers: usize) -> Result<Figures> {
        let (pids, cluster) = (self.deployment.pids(), self.cluster()?);
        let (token, (claimed, mut claims)) =
            (cluster.token("worker").await?, mpsc::unbounded_channel());
        let cases = Vec::from_iter(
            (0..cluster.nodes.len()).map(|node| cluster.client_of(node, &token).case("A")),
        );
        let mut tasks = Tasks::new();
        for case in cases.iter().cycle().take(workers) {
            let (case, claimed) = (case.clone(), claimed.clone());
            tasks.spawn(async move {
                while let Some(claim) = case.claim().wait(Duration::MAX).await? {
                    let at = Instant::now();
                    claim.complete("done").await?;
                    claimed.send(at)?;
                }
                Ok(())
            });
        }
        let all_wait = || async {
            (total(cluster, "blackboard_waiting_polls").await == workers as f64).then_some(())
        };
        eventually("the workers to wait", all_wait).await?;
        let (writes, cpu) =
            (total(cluster, "blackboard_batch_writes_sum").await, usage::cpu(&pids)?);
        let (lead, mut latencies) = (cluster.client(&token).case("A"), Latencies::default());
        for _ in 0..LONE_TASKS {
            let started = Instant::now();
            lead.create_task(task()).await?;
            latencies.record(claims.recv().await.context("the workers ended")? - started);
        }
        let cpu = usage::cpu(&pids)? - cpu;
        let writes = total(cluster, "blackboard_batch_writes_sum").await - writes;
        Ok(Figures::default()
            .with_latencies(&latencies)
            .with(Metric::CpuUs, cpu.as_secs_f64() * 1e6 / LONE_TASKS as f64)
            .with(Metric::ClaimsPerTask, writes / LONE_TASKS as f64 - 2.0))
    }
}

fn task() -> NewTask {
    NewTask { description: ledger::payload(USUAL_BYTES), .."task".into() }
}

async fn replace_one(case: &Case) -> Result<()> {
    let claim = case.claim().await?.context("the queue ran dry")?;
    Ok(claim.complete("done").and(task()).await.map(drop)?)
}

async fn total(cluster: &Cluster, series: &str) -> f64 {
    join_all(cluster.nodes.iter().map(|node| node.metric(series))).await.into_iter().flatten().sum()
}
