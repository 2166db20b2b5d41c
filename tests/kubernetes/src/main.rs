//! `make test-kubernetes`: the shipped image and manifests, through what happens to a cluster in its
//! life. `steps` does to a `namespace` what an operator or an accident would, and a `witness` in a pod
//! writes and subscribes meanwhile.

mod namespace;
mod steps;
mod witness;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::{namespace::Namespace, witness::Witness};

/// Tests the manifests in deploy/, in a new namespace that it deletes afterwards.
#[derive(Parser)]
struct Arguments {
    /// The kubectl context to use
    #[arg(long)]
    context: String,
    /// The image, which the cluster must have or be able to pull
    #[arg(long)]
    image: String,
}

struct Step {
    name: &'static str,
    run: fn(&Namespace) -> Result<()>,
    keeps_quorum: bool,
}

const STEPS: [Step; 7] = [
    Step { name: "restart the pods in turn", run: steps::restart, keeps_quorum: true },
    Step { name: "delete the leader", run: steps::delete_leader, keeps_quorum: true },
    Step { name: "delete all pods", run: steps::delete_all, keeps_quorum: false },
    Step { name: "delete a pod with its volume", run: steps::delete_volume, keeps_quorum: true },
    Step { name: "scale to five", run: steps::grow, keeps_quorum: true },
    Step { name: "scale back to three", run: steps::shrink, keeps_quorum: true },
    Step { name: "run the scheduled backup", run: steps::back_up, keeps_quorum: true },
];

fn main() -> Result<()> {
    let Arguments { context, image } = Arguments::parse();
    let namespace = Namespace::create(context, image)?;
    let outcome = run(&namespace).inspect_err(|_| eprintln!("{}", namespace.describe()));
    outcome.and(namespace.delete())
}

fn run(namespace: &Namespace) -> Result<()> {
    steps::install(namespace).context("install")?;
    let (witness, history_id) = (Witness::start(namespace)?, namespace.status()?.history_id);
    println!("install: three nodes are ready");

    let mut before_last_step = 0;
    for Step { name, run, keeps_quorum } in STEPS {
        let (started, before) = (Instant::now(), witness.progress()?);
        run(namespace).context(name)?;
        let calls = witness.progress()?.since(&before);
        println!("{name}: {:.0?}; {calls}", started.elapsed());
        ensure!(!keeps_quorum || calls.failures().is_empty(), "{:#?}", calls.failures());
        ensure!(namespace.status()?.history_id == history_id, "the cluster has started over");
        before_last_step = before.acknowledged();
    }
    let recorded = witness.stop_and_check()?;
    namespace.operate("compare")?;
    println!(
        "all {recorded} writes were recorded and delivered once, and the replicas are identical"
    );

    steps::restore_into_new_cluster(namespace).context("restore")?;
    let restored = witness.check_restored(before_last_step..=recorded, &history_id)?;
    println!("restore into a new cluster: {restored} writes, with their receipts and their token");
    Ok(())
}
