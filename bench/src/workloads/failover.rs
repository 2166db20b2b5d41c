//! What a writer notices when the leader goes away.

use std::time::Duration;

use anyhow::{Result, ensure};
use blackboard_harness::{PATIENCE, Signal};
use tokio::time::{Instant, sleep, timeout};

use blackboard_load::{
    Agent, USUAL_BYTES,
    figures::{Figures, Metric},
};

use super::Bench;

/// A peer may never answer a call that its old leader had. Giving up soon is its best case.
const ATTEMPT: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_millis(2);
/// Writes must have flowed for this long before the outage counts as over.
const SETTLED: Duration = Duration::from_secs(1);

impl Bench {
    /// The longest gap between two acknowledgements. A peer's client sits on a follower, which
    /// spares it a reconnection.
    pub(super) async fn stop_leader(&mut self, signal: Signal) -> Result<Figures> {
        let [leader, follower, other] = self.nodes;
        let connection = self.deployment.connect(&[follower, leader, other]).await?;
        let mut agent = self.agent(&connection, USUAL_BYTES);
        // The moment varies, so that it does not keep step with any heartbeat.
        let warm_until = Instant::now() + self.time.mul_f64(rand::random_range(0.25..0.5));
        // NATS may refuse calls in a new stream's first moments.
        while let Err(error) = append_until(&mut agent, warm_until).await {
            ensure!(warm_until.elapsed() < PATIENCE, error);
            agent.abandon_case();
            sleep(RETRY_PAUSE).await;
        }
        let (signalled, mut failed_calls) = (Instant::now(), 0);
        let (mut acknowledged, mut flowing_since, mut pause) =
            (signalled, signalled, Duration::ZERO);
        self.deployment.signal(leader, signal);
        while acknowledged < flowing_since + SETTLED {
            ensure!(signalled.elapsed() < PATIENCE, "writes did not resume");
            if let Ok(Ok(_)) = timeout(ATTEMPT, agent.append()).await {
                if acknowledged.elapsed() > ATTEMPT {
                    flowing_since = Instant::now();
                }
                pause = pause.max(acknowledged.elapsed());
                acknowledged = Instant::now();
            } else {
                failed_calls += 1;
                agent.abandon_case();
                sleep(RETRY_PAUSE).await;
            }
        }
        Ok(Figures::default()
            .with(Metric::PauseMs, pause.as_secs_f64() * 1e3)
            .with(Metric::FailedCalls, failed_calls.into()))
    }
}

/// Appends at least once.
async fn append_until(agent: &mut Agent, end: Instant) -> Result<()> {
    loop {
        agent.append().await?;
        if Instant::now() >= end {
            return Ok(());
        }
    }
}
