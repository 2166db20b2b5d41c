//! Counting and timing calls, in the stretch of time after a warm-up.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use tokio::{task::JoinSet, time::sleep};

use crate::figures::{Figures, Latencies, Metric};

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

impl Meter {
    /// Measures for `time`, and then ends the tasks. `cpu` gives the CPU time so far, if it is known.
    pub async fn window(
        &self,
        mut tasks: Tasks,
        time: Duration,
        cpu: impl Fn() -> Result<Option<Duration>>,
    ) -> Result<Figures> {
        let figures = beside(&mut tasks, async {
            sleep(time / 4).await;
            self.take();
            let (started, cpu_before) = (Instant::now(), cpu()?);
            sleep(time).await;
            let ((count, latencies), elapsed) = (self.take(), started.elapsed());
            ensure!(count > 0, "nothing was done");
            let mut figures =
                Figures::default().with(Metric::PerSecond, count as f64 / elapsed.as_secs_f64());
            if let Some((before, after)) = cpu_before.zip(cpu()?) {
                figures = figures
                    .with(Metric::CpuUs, (after - before).as_secs_f64() * 1e6 / count as f64);
            }
            Ok(latencies.iter().fold(figures, Figures::with_latencies))
        });
        let figures = figures.await;
        tasks.shutdown().await;
        figures
    }
}
