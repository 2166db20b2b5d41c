//! `make faults`: real nodes, concurrent clients and faults, and then a verdict on each promise.
//!
//! A `run` starts a cluster and a `workload`, which records every call in a `history`. The `nemesis`
//! does to the cluster what a seeded schedule says. Once all is healed, the `checkers` hold the
//! history against what the replicas ended up with, and `report` writes it all down. `planted` shows
//! that this catches bugs.

mod checkers;
mod history;
mod host;
mod nemesis;
mod planted;
mod report;
mod run;
mod workload;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use clap::{Parser, Subcommand, value_parser};
use futures::future::select_all;
use tokio::signal::unix::{SignalKind, signal};

use crate::{nemesis::Fault, run::Trial};

/// Runs Blackboard under faults, on loopback, and checks its promises.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// How long the faults go on, for each seed
    #[arg(long, default_value = "60s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Decides the schedule of faults
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// How many seeds to run, counting up
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// The size of the cluster [default: 3 for an odd seed, 5 for an even one]
    #[arg(long, value_parser = value_parser!(u8).range(3..=9))]
    nodes: Option<u8>,
    /// The faults to mix [default: all that this user and this machine can make]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    faults: Vec<Fault>,
    /// The folder for each seed's history, logs and report
    #[arg(long, global = true, default_value = "target/faults", value_name = "DIR")]
    out: PathBuf,
}

#[derive(Subcommand)]
enum Mode {
    /// Build nodes with planted bugs, from a copy of the source, and check that each is caught
    Planted {
        /// The bugs, by name [default: all]
        bugs: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut signals: Vec<_> = kinds.into_iter().map(signal).collect::<Result<_, _>>()?;
    // Dropping a run kills its nodes, and removes its mounts and folders.
    let passed = tokio::select! {
        biased;
        _ = select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))) => bail!("interrupted"),
        passed = run(Arguments::parse()) => passed?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn run(arguments: Arguments) -> Result<bool> {
    let Arguments { mode, duration, seed, seeds, nodes, faults, out } = arguments;
    if let Some(Mode::Planted { bugs }) = mode {
        return planted::catch(&bugs, &out).await;
    }
    let faults = host::prepare(faults)?;
    let (mut failed, mut operations) = (Vec::new(), 0);
    for seed in (u64::from(seed)..).take(seeds as usize) {
        let nodes = nodes.map_or(if seed % 2 == 1 { 3 } else { 5 }, usize::from);
        let trial = Trial { seed, nodes, duration, faults: faults.clone(), program: None };
        let verdict = trial.run(&out.join(format!("seed-{seed}"))).await?;
        println!("{verdict}");
        operations += verdict.tally.operations;
        failed.extend((!verdict.passed()).then_some(seed));
    }
    if seeds > 1 {
        println!("{seeds} seeds, {operations} operations; failed seeds: {failed:?}");
    }
    Ok(failed.is_empty())
}
