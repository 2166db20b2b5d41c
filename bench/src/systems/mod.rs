//! The systems under test, behind the few operations that they have in common.

mod blackboard;
mod etcd;
mod json;
mod nats;
mod processes;

use std::{fmt, path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use blackboard_harness::Signal;
use blackboard_load::connection::{Appended, Connection, Deliveries, SHARED_CASE};
use clap::{Args, ValueEnum};
use serde::Serialize;
use tokio::process::Command;
use tonic::async_trait;

pub const NODES: usize = 3;
/// Blackboard's default.
const LEASE: std::time::Duration = std::time::Duration::from_mins(15);

#[derive(Args)]
pub struct Programs {
    /// The etcd server
    #[arg(long, default_value = "etcd", value_name = "FILE")]
    pub etcd: PathBuf,
    /// etcd's command line
    #[arg(long, default_value = "etcdctl", value_name = "FILE")]
    pub etcdctl: PathBuf,
    /// The NATS server
    #[arg(long, default_value = "nats-server", value_name = "FILE")]
    pub nats_server: PathBuf,
    /// A Python that has our package and nats-py
    #[arg(long, default_value = "python3", value_name = "FILE")]
    pub python: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum System {
    Blackboard,
    Etcd,
    /// With `sync_interval: always`
    Nats,
    /// As NATS ships: it acknowledges before it syncs
    NatsUnsynced,
}

impl System {
    pub async fn start(self, programs: &Programs, tls: bool) -> Result<Box<dyn Deployment>> {
        Ok(match self {
            Self::Blackboard => Box::new(blackboard::Nodes::start(tls).await?),
            Self::Etcd => Box::new(etcd::Members::start(programs, tls).await?),
            Self::Nats | Self::NatsUnsynced => Box::new(
                nats::Servers::start(&programs.nats_server, self == Self::Nats, tls).await?,
            ),
        })
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blackboard => "Blackboard",
            Self::Etcd => "etcd",
            Self::Nats => "NATS",
            Self::NatsUnsynced => "NATS unsynced",
        })
    }
}

/// Three processes, which end when this is dropped.
#[async_trait]
pub trait Deployment: Send + Sync {
    fn pids(&self) -> Vec<u32>;

    async fn leader(&self) -> Result<usize>;

    fn signal(&mut self, node: usize, signal: Signal);

    /// A client of the first of `nodes`. One that finds the leader by itself may use them all.
    async fn connect(&self, nodes: &[usize]) -> Result<Arc<dyn Connection>>;

    /// A client that makes one request for each call, as a peer's usual one does.
    async fn connect_unary(&self, node: usize) -> Result<Arc<dyn Connection>> {
        self.connect(&[node]).await
    }

    /// A client that writes each case as the versions of one value, as a peer's usual one does.
    async fn connect_versioned(&self, node: usize) -> Result<Arc<dyn Connection>> {
        self.connect(&[node]).await
    }

    /// A client that speaks JSON over HTTP/1.1.
    fn connect_json(&self, _node: usize) -> Result<Arc<dyn Connection>> {
        bail!("it has no JSON interface")
    }

    /// Its own command line, set to print the case.
    fn read_command(&self, _node: usize, _case: &str) -> Result<Command> {
        bail!("it has no command line here")
    }

    /// The first two arguments of `python/append.py`, and the token if it takes one.
    fn for_python(&self, _node: usize) -> Result<([String; 2], Option<&str>)> {
        bail!("it has no Python client here")
    }

    async fn queue(&self, node: usize) -> Result<Arc<dyn Queue>>;

    /// Everything stored, from the start.
    async fn replay(&self, node: usize) -> Result<Deliveries>;

    /// For the workloads that only Blackboard runs.
    fn as_blackboard(&mut self) -> Option<&mut blackboard_harness::Cluster> {
        None
    }
}

/// Tasks that are held by one worker at a time, and come back if it dies.
#[async_trait]
pub trait Queue: Send + Sync {
    async fn add(&self, payloads: Vec<String>) -> Result<()>;

    /// Takes a task, and returns its payload once its completion is acknowledged.
    async fn work(&self, worker: usize) -> Result<Vec<u8>>;
}
