//! The stretch of time that counts, after a warm-up.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use tokio::{task::JoinSet, time::sleep};

use super::Bench;
use crate::{
    figures::{Figures, Latencies, Metric},
    usage,
};

/// Tasks that run until they are dropped, unless they fail.
pub type Tasks = JoinSet<Result<()>>;

/// Counts what the tasks get done.
#[derive(Clone, Default)]
pub struct Meter {
    count: Arc<AtomicU64>,
    latencies: Arc<Mutex<Option<Latencies>>>,
}

impl Meter {
    pub fn count(&self) {
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    pub async fn time<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        let done = call.await?;
        self.latencies.lock().get_or_insert_default().record(started.elapsed());
        self.count();
        Ok(done)
    }

    fn take(&self) -> (u64, Option<Latencies>) {
        (self.count.swap(0, Ordering::Relaxed), self.latencies.lock().take())
    }
}

/// Runs `work`, unless a task ends first.
pub async fn beside<T>(tasks: &mut Tasks, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => done,
        Some(ended) = tasks.join_next() => Err(ended?.err().unwrap_or(anyhow!("a task ended"))),
    }
}

impl Bench {
    pub(super) async fn window(&self, meter: &Meter, mut tasks: Tasks) -> Result<Figures> {
        let pids = self.deployment.pids();
        let figures = beside(&mut tasks, async {
            sleep(self.time / 4).await;
            meter.take();
            let (started, cpu_before) = (Instant::now(), usage::cpu(&pids)?);
            sleep(self.time).await;
            let ((count, latencies), elapsed) = (meter.take(), started.elapsed());
            ensure!(count > 0, "nothing was done");
            let cpu = usage::cpu(&pids)? - cpu_before;
            let figures = Figures::default()
                .with(Metric::PerSecond, count as f64 / elapsed.as_secs_f64())
                .with(Metric::CpuUs, cpu.as_secs_f64() * 1e6 / count as f64);
            Ok(latencies.iter().fold(figures, Figures::with_latencies))
        });
        let figures = figures.await;
        tasks.shutdown().await;
        figures
    }
}
