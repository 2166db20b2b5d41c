//! One trial: faults under load, healing, a last look at every replica, and the verdict.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use blackboard_client::Entry;
use blackboard_harness::Node;
use futures::future::join_all;
use itertools::Itertools;
use serde::Serialize;

use crate::{
    checkers::{self, Aftermath},
    history::{Fact, Files, Micros},
    nemesis::{Fault, Nemesis},
    report::{self, Verdict},
    workload::Workload,
};

/// How long each thing that must follow the healing is waited for.
const PATIENCE: Micros = 30_000_000;

#[derive(Clone, Serialize)]
pub struct Trial {
    pub seed: u64,
    pub nodes: usize,
    pub duration: Duration,
    pub faults: Vec<Fault>,
    /// A node with a planted bug.
    #[serde(skip)]
    pub program: Option<PathBuf>,
}

impl Trial {
    pub async fn run(self, out: &Path) -> Result<Verdict> {
        let mut nemesis = Nemesis::start(&self).await?;
        let mut workload =
            Workload::start(&nemesis.cluster, &nemesis.gates, self.seed, self.duration).await?;
        let recorder = workload.recorder.clone();
        nemesis.strike(&recorder, self.duration).await?;

        let healed = recorder.now();
        let every_node_writes = || (0..self.nodes).all(|node| workload.has_written(node, healed));
        wait(&mut nemesis, &workload, every_node_writes).await?;
        let recovery = recorder.now() - healed;
        workload.stop_calling().await?;
        let graph = finished_graph(&mut nemesis, &workload).await?;
        let replicas = settled_replicas(&mut nemesis, &workload).await?;
        let facts = replicas.iter().flatten().next().map_or(&[][..], |facts| facts);
        wait(&mut nemesis, &workload, || {
            workload.subscribers_have(facts) && workload.mailers.have_all()
        })
        .await?;
        let remains = remains_after_scrubbing(&mut nemesis, &workload).await?;
        let files = edited_files(&mut nemesis, &workload).await?;
        let erasures = workload.administrator.erasures();
        let survivals = workload.administrator.survivals.lock().clone();
        let history = workload.finish().await;

        fs::create_dir_all(out)?;
        for node in &nemesis.cluster.nodes {
            fs::write(out.join(format!("{}.log", node.name)), node.log())?;
        }
        let needless_losses = nemesis.needless_losses();
        let aftermath = Aftermath {
            replicas,
            files,
            graph,
            recovery,
            needless_losses,
            erasures,
            remains,
            survivals,
            health: nemesis.health.clone(),
        };
        let snapshots = count_in_logs(&nemesis, "received a snapshot");
        drop(nemesis);
        let findings = checkers::check(&history, &aftermath, self.duration);
        let verdict = Verdict::new(self, findings, &history, aftermath, snapshots, out);
        report::write(&verdict, &history)?;
        Ok(verdict)
    }
}

async fn wait(nemesis: &mut Nemesis, workload: &Workload, done: impl Fn() -> bool) -> Result<()> {
    let deadline = workload.recorder.now() + PATIENCE;
    while !done() && workload.recorder.now() < deadline {
        nemesis.tend(&workload.recorder).await?;
    }
    Ok(())
}

/// The entries of the workers' case, once they are done or have had their time.
async fn finished_graph(nemesis: &mut Nemesis, workload: &Workload) -> Result<Vec<Entry>> {
    let deadline = workload.recorder.now() + 2 * PATIENCE;
    loop {
        let is_late = workload.recorder.now() > deadline;
        if is_late || workload.workers.are_done(&nemesis.cluster).await {
            match workload.workers.read_log(&nemesis.cluster).await {
                Err(_) if !is_late => {}
                graph => return Ok(graph.unwrap_or_default()),
            }
        }
        let next_look = workload.recorder.now() + 500_000;
        wait(nemesis, workload, || workload.recorder.now() > next_look).await?;
    }
}

/// Reads every replica until all agree twice running, since a write of unknown outcome may still
/// land. Reading everything may also be what makes a node find its damage, and start over.
async fn settled_replicas(
    nemesis: &mut Nemesis,
    workload: &Workload,
) -> Result<Vec<Option<Vec<Fact>>>> {
    let (deadline, mut before) = (workload.recorder.now() + 2 * PATIENCE, Vec::new());
    loop {
        let reads = (0..nemesis.cluster.nodes.len())
            .map(|node| workload.read_replica(&nemesis.cluster, node));
        let replicas = join_all(reads).await.into_iter().map(Result::ok).collect_vec();
        let agreed = replicas[0].is_some() && replicas.iter().all_equal();
        if agreed && replicas == before || workload.recorder.now() > deadline {
            return Ok(replicas);
        }
        before = replicas;
        nemesis.tend(&workload.recorder).await?;
    }
}

/// Reading may make a node find its damage here too, so it tries until all have answered.
async fn edited_files(nemesis: &mut Nemesis, workload: &Workload) -> Result<Vec<Option<Files>>> {
    let deadline = workload.recorder.now() + PATIENCE;
    loop {
        let reads = (0..nemesis.cluster.nodes.len())
            .map(|node| workload.editors.read_replica(&nemesis.cluster, node));
        let files = join_all(reads).await.into_iter().map(Result::ok).collect_vec();
        if files.iter().all(Option::is_some) || workload.recorder.now() > deadline {
            return Ok(files);
        }
        nemesis.tend(&workload.recorder).await?;
    }
}

/// Looks through the nodes' files once they all say that they are done, or their minute is over.
async fn remains_after_scrubbing(
    nemesis: &mut Nemesis,
    workload: &Workload,
) -> Result<Vec<String>> {
    let deadline = workload.recorder.now() + 2 * PATIENCE;
    while workload.recorder.now() < deadline {
        let done = async |node: &Node| {
            node.is_ready().await && node.metric("blackboard_erasing").await == Some(0.0)
        };
        if join_all(nemesis.cluster.nodes.iter().map(done)).await.into_iter().all(|done| done) {
            break;
        }
        nemesis.tend(&workload.recorder).await?;
    }
    Ok(workload.administrator.remains(&nemesis.cluster))
}

fn count_in_logs(nemesis: &Nemesis, event: &str) -> usize {
    nemesis.cluster.nodes.iter().map(|node| node.log().matches(event).count()).sum()
}
