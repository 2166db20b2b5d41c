//! What only Blackboard has of artifacts: long histories, forks and merges.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use blackboard_client::{Case, Change, Expect, Patch};
use blackboard_load::{
    Agent, Meter, Tasks, USUAL_BYTES,
    figures::{Figures, Metric},
    ledger,
};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tokio::time::Instant;

use super::{Bench, applications::deploy};

const READERS: usize = 256;
const MERGES: usize = 10;
const CHANGES: usize = 100;

impl Bench {
    /// Reads the newest of 10 versions, and of many, by turns. A restart first puts both in tables.
    pub(super) async fn newest_version(&mut self, versions: usize) -> Result<Figures> {
        let cluster = self.cluster()?;
        let case = deploy(cluster).await?.1.case("A");
        for (path, count) in [("few", 10), ("many", versions)] {
            let write = |_| {
                case.artifact(path)
                    .write(Expect::Anything, ledger::payload(USUAL_BYTES))
                    .into_future()
            };
            stream::iter(0..count)
                .map(write)
                .buffer_unordered(READERS)
                .try_for_each(async |_| Ok(()))
                .await?;
        }
        for node in &mut cluster.nodes {
            node.stop().await?;
        }
        cluster.start().await?;
        let mut rates = [0.0; 2];
        for index in [0, 1, 1, 0] {
            let (meter, mut tasks) = (Meter::default(), Tasks::new());
            for _ in 0..READERS {
                let (meter, artifact) = (meter.clone(), case.artifact(["few", "many"][index]));
                tasks.spawn(async move {
                    loop {
                        let read = meter.time(async { Ok(artifact.read().await?) }).await?;
                        ensure!(
                            read.content.len() == USUAL_BYTES,
                            "a read returned something else"
                        );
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

    /// Forks a large case, edits other lines of the same artifacts on each side, and merges. The pause
    /// is the slowest append to another case during any fork or merge.
    pub(super) async fn fork_and_merge(&mut self, artifacts: usize) -> Result<Figures> {
        let mut bystander = self.agent(&self.connect_to_leader().await?, USUAL_BYTES);
        let agent = deploy(self.cluster()?).await?.1;
        let parent = agent.case("parent");
        for paths in &(0..artifacts).chunks(CHANGES) {
            let text = || (0..64).map(|_| ledger::payload(64) + "\n").collect::<String>();
            parent.write(paths.map(|it| Change::put(it.to_string(), Expect::New, text()))).await?;
        }
        let (mut forks, mut merges, mut pause) = (Vec::new(), Vec::new(), Duration::ZERO);
        for round in 0..MERGES {
            let fork = agent.case(format!("fork-{round}"));
            forks.push(beside(&mut bystander, &mut pause, parent.fork(fork.id())).await?);
            let paths = || (round..artifacts).step_by(artifacts / CHANGES).map(|it| it.to_string());
            let edit = |case: &Case, patch: Patch| {
                case.write(
                    paths().map(|path| Change::patch(path, Expect::Anything, [patch.clone()])),
                )
            };
            edit(&parent, Patch::prepend("ours\n")).await?;
            edit(&fork, Patch::append("theirs\n")).await?;
            merges.push(beside(&mut bystander, &mut pause, parent.merge(fork.id())).await?);
            for path in paths() {
                let text = parent.artifact(path).read().await?.content;
                ensure!(
                    text.starts_with(b"ours\n") && text.ends_with(b"theirs\n"),
                    "a merge lost an edit"
                );
            }
        }
        let ms = |time: Duration| time.as_secs_f64() * 1e3;
        let median = |times: Vec<Duration>| {
            ms(times.into_iter().sorted().nth(MERGES / 2).unwrap_or_default())
        };
        Ok(Figures::default()
            .with(Metric::ForkMs, median(forks))
            .with(Metric::MergeMs, median(merges))
            .with(Metric::PauseMs, ms(pause)))
    }
}

/// Times `call`, and raises `pause` to the slowest append that overlaps it.
async fn beside<T>(
    bystander: &mut Agent,
    pause: &mut Duration,
    call: impl IntoFuture<Output = blackboard_client::Result<T>>,
) -> Result<Duration> {
    let (started, took) = (Instant::now(), Cell::new(None));
    let timed = async { Ok(call.await.map(|_| took.set(Some(started.elapsed())))?) };
    let keep_writing = async {
        while took.get().is_none() {
            let started = Instant::now();
            bystander.append().await?;
            *pause = started.elapsed().max(*pause);
        }
        anyhow::Ok(())
    };
    tokio::try_join!(biased; timed, keep_writing)?;
    Ok(took.get().unwrap_or_default())
}
