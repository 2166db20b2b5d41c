//! `make bench-features`: one caller's time for each feature, through each interface, at two sizes.

mod board;
mod interfaces;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result};
use blackboard_harness::Plan;
use clap::Parser;
use itertools::Itertools;

use crate::{
    interfaces::{Interfaces, NAMES},
    table::FEATURES,
};

/// Prints the median milliseconds at the usual size, and at ten times that.
#[derive(Parser)]
struct Arguments {
    /// A Python that has our package
    #[arg(long, default_value = "python3", value_name = "FILE")]
    python: PathBuf,
    /// How many times each call is made
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u8).range(1..=30))]
    calls: u8,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (usual, large) = (measure(&arguments, 1).await?, measure(&arguments, 10).await?);
    let cell = |pair| match pair {
        (Some(usual), Some(large)) => format!("{} / {}", rounded(usual), rounded(large)),
        _ => String::new(),
    };
    let cells = usual.into_iter().zip(large).map(cell).collect_vec();
    println!("| | {} |\n|---|{}", NAMES.join(" | "), "--:|".repeat(NAMES.len()));
    for (feature, row) in FEATURES.iter().zip(cells.chunks(NAMES.len())) {
        println!("| {} | {} |", feature.name, row.join(" | "));
    }
    Ok(())
}

/// Row by row.
async fn measure(arguments: &Arguments, scale: usize) -> Result<Vec<Option<f64>>> {
    let cluster = Plan::default().start().await?;
    let token = cluster.token("agent").await?;
    board::fill(&cluster.client(&cluster.token("other").await?), scale).await?;
    let mut interfaces = Interfaces::open(cluster, token, &arguments.python).await?;
    let mut medians = Vec::new();
    for (feature, interface) in FEATURES.iter().cartesian_product(NAMES) {
        let mut times = Vec::new();
        for _ in 0..arguments.calls {
            let time = interfaces.milliseconds(interface, feature).await;
            times.extend(time.with_context(|| format!("{}, {interface}", feature.name))?);
        }
        times.sort_by(f64::total_cmp);
        medians.push(times.get(times.len() / 2).copied());
    }
    interfaces.close().await?;
    Ok(medians)
}

fn rounded(ms: f64) -> String {
    format!("{ms:.*}", usize::from(ms < 9.95))
}
