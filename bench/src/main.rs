//! `make bench`: the same workloads against Blackboard, etcd and NATS JetStream.
//!
//! `suite` lists what is measured and the target for each figure. A `workloads` function puts the
//! load of `blackboard_load` on any of the `systems`. Every measurement gets a new cluster of three
//! processes.

mod report;
mod suite;
mod systems;
mod usage;
mod workloads;

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use clap::Parser;

use crate::{
    report::Report,
    systems::{Programs, System},
    workloads::Bench,
};

/// The load generator shares the cores, so its own cost is kept low for every system.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Blackboard, etcd and NATS JetStream side by side, on loopback.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    programs: Programs,
    /// The workloads to run, by name [default: all but `endurance`, `erase`, `backup`, `search` and their other sizes]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// The systems to run [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    systems: Vec<System>,
    /// How many times each measurement is made
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How long each measurement lasts, after a warm-up of a quarter of that
    #[arg(long, default_value = "4s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// The folder for results.md, results.json and results.svg
    #[arg(long, default_value = "target/bench", value_name = "DIR")]
    out: PathBuf,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // Dropping the run kills its processes and removes their folders.
    tokio::select! {
        ended = run(Arguments::parse()) => ended,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { programs, only, systems, rounds, time, out } = arguments;
    let workloads = suite::select(&only)?;
    let mut report = Report::new(&programs, rounds, time)?;
    for round in 0..rounds {
        for workload in workloads.iter().filter(|it| round == 0 || !it.endurance) {
            let mut turn = workload.systems.to_vec();
            turn.retain(|system| systems.is_empty() || systems.contains(system));
            ensure!(!turn.is_empty(), "{} runs on none of these systems", workload.name);
            // No system always follows the same one, whose writes the disk may still be busy with.
            let first = usize::from(round) % turn.len();
            turn.rotate_left(first);
            for system in turn {
                let measure = async {
                    let bench =
                        Bench::start(system.start(&programs, workload.tls).await?, time).await?;
                    bench.measure(workload.drive, &programs).await
                };
                let name = format!("round {}, {}, {system}", round + 1, workload.name);
                let figures = measure.await.context(name.clone())?;
                eprintln!("{name}: {figures}");
                report.add(workload, system, &figures);
            }
        }
    }
    fs::create_dir_all(&out)?;
    fs::write(out.join("results.md"), report.table())?;
    fs::write(out.join("results.json"), report.json()?)?;
    fs::write(out.join("results.svg"), report.chart()?)?;
    println!("{}\nThe table, its JSON and a chart are in {}.", report.table(), out.display());
    Ok(())
}
