//! `blackboard-node local`: a cluster of real processes on loopback, and their supervisor.

use std::{
    env, fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::Stdio,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use blackboard_client::Profile;
use futures::future::join_all;
use tokio::{process::Command, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    folder::{self, IDENTITY_FILE, replace_file},
    node,
    profile::LocalProfile,
    settings::{LocalSettings, METRICS_PORT_OFFSET, PEER_PORT_OFFSET},
    signals,
};

/// Keeps a node that cannot start from spinning.
const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// Runs the cluster until it is asked to stop, or a node fails to start.
pub async fn run(settings: LocalSettings) -> anyhow::Result<()> {
    let stop = signals::stop_request(false)?;
    let data = settings.data.clone().or_else(Profile::local_folder).context("give --data")?;
    let ports = settings.port..settings.port + settings.nodes;
    for offset in [0, PEER_PORT_OFFSET, METRICS_PORT_OFFSET] {
        for port in ports.clone() {
            node::bind((Ipv4Addr::LOCALHOST, port + offset).into()).await?;
        }
    }
    let _lock = folder::lock(&data)?;
    claim(&data, settings.nodes)?;

    let name = |port: u16| format!("node{}", port - settings.port + 1);
    let urls: Vec<_> = ports.clone().map(|port| format!("http://127.0.0.1:{port}")).collect();
    let peers: Vec<_> = ports
        .clone()
        .map(|port| format!("{}=127.0.0.1:{}", name(port), port + PEER_PORT_OFFSET))
        .collect();
    let profile = LocalProfile::load(&data, &urls)?;
    // All nodes start together, so the secret need not outlive them.
    let secret = format!("{:032x}", rand::random::<u128>());
    let program = env::current_exe()?;
    let ready = AtomicBool::new(false);

    let nodes: Vec<_> = ports
        .map(|port| {
            let folder = data.join(name(port));
            let mut command = Command::new(&program);
            command
                .args(["--supervised", "--listen=127.0.0.1", "--name", &name(port), "--data"])
                .arg(&folder)
                .arg(format!("--port={port}"))
                .arg(format!("--peer-port={}", port + PEER_PORT_OFFSET))
                .arg(format!("--metrics-port={}", port + METRICS_PORT_OFFSET))
                .arg(format!("--peers={}", peers.join(",")))
                .args(settings.tuning.to_flags())
                .env("BLACKBOARD_NODE_CLUSTER_SECRET", &secret)
                .env("BLACKBOARD_NODE_ADMIN_TOKEN", profile.admin_token.reveal())
                .envs(settings.embeddings.variables())
                .env_remove("BLACKBOARD_NODE_TLS")
                .env_remove("BLACKBOARD_NODE_PEER_TLS")
                .stdin(Stdio::piped());
            until_failure(&stop, supervise(command, folder, &ready, &stop))
        })
        .collect();
    let announce = until_failure(&stop, async {
        stop.run_until_cancelled(profile.publish()).await.transpose()?;
        ready.store(true, Ordering::Relaxed);
        Ok(())
    });
    let (nodes, announced) = tokio::join!(join_all(nodes), announce);
    nodes.into_iter().chain([announced]).collect()
}

/// Checks that the folder is new, or holds a cluster of this size.
fn claim(data: &Path, nodes: u16) -> anyhow::Result<()> {
    ensure!(
        !data.join(IDENTITY_FILE).exists(),
        "the data folder {data:?} belongs to another cluster: a node that runs without `local`"
    );
    let file = data.join("nodes");
    if !file.exists() {
        replace_file(&file, format!("{nodes}\n").as_bytes())?;
    }
    let stored = fs::read_to_string(file)?;
    ensure!(
        stored.trim() == nodes.to_string(),
        "the data folder {data:?} belongs to another cluster: one of {} nodes",
        stored.trim()
    );
    Ok(())
}

async fn until_failure(
    stop: &CancellationToken,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    work.await.inspect_err(|_| stop.cancel())
}

/// Keeps one node running. One that gives up before the cluster is ready would only do so again.
async fn supervise(
    mut command: Command,
    folder: PathBuf,
    ready: &AtomicBool,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let pid_file = folder.join("pid");
    while !stop.is_cancelled() {
        let mut child = command.spawn().context("cannot start a node")?;
        let lifeline = child.stdin.take();
        let pid = format!("{}\n", child.id().unwrap_or_default());
        if let Err(error) =
            fs::create_dir_all(&folder).and_then(|()| replace_file(&pid_file, pid.as_bytes()))
        {
            tracing::warn!(%error, "cannot write {pid_file:?}");
        }
        let exit = stop.run_until_cancelled(child.wait()).await.transpose()?;
        drop(lifeline);
        child.wait().await?;
        match exit {
            Some(exit) if exit.code() == Some(1) && !ready.load(Ordering::Relaxed) => {
                bail!("the node in {folder:?} did not start, for the reason above");
            }
            Some(exit) if !stop.is_cancelled() => {
                tracing::warn!(?folder, %exit, "a node ended and will restart");
                stop.run_until_cancelled(sleep(RESTART_PAUSE)).await;
            }
            _ => {}
        }
    }
    // The ID will soon be another process's.
    let _ = fs::remove_file(pid_file);
    Ok(())
}
