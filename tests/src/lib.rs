//! The one harness for clusters of real `blackboard-node` processes on loopback. The tests, the
//! examples, the benchmark and the fault tests all use it.

mod cluster;
mod http;
mod mcp;
mod node;
mod ports;
mod proxy;
pub mod remains;

use std::{env, path::PathBuf, time::Duration};

pub use self::http::{Events, Http, Reply};
use anyhow::Context;
pub use cluster::{Cluster, Dialer, Plan, make_secrets};
pub use mcp::Mcp;
pub use node::Node;
pub use ports::Ports;
pub use proxy::{Flow, Proxy};
pub use rustix::process::Signal;

/// Long enough for a loaded machine. Nothing that works comes near it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// One of the workspace's programs, as cargo built it beside the running one.
pub fn program(name: &str) -> anyhow::Result<PathBuf> {
    let running = env::current_exe()?;
    let mut beside = running.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    beside
        .find(|path| path.is_file())
        .with_context(|| format!("{name} is not built; run `cargo build`"))
}

/// Tries `check` until it yields something. `what` names it in the error if patience runs out.
pub async fn eventually<T, F>(what: &str, mut check: impl FnMut() -> F) -> anyhow::Result<T>
where
    F: Future<Output = Option<T>>,
{
    let keep_trying = async {
        loop {
            match check().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, keep_trying).await.with_context(|| format!("waiting for {what}"))
}
