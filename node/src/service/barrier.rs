//! The promise *Linearizable*, for reads. A read waits until this replica has applied everything
//! that was committed when the read arrived.
//!
//! Reads share a quorum check, but only one that starts after they arrive.

use std::sync::Arc;

use blackboard_proto::{Code, Error};
use futures::channel::oneshot;
use tokio::{sync::mpsc, time::timeout};

use super::overloaded;
use crate::{cluster::Cluster, limits};

pub struct Barrier {
    queue: mpsc::Sender<oneshot::Sender<Result<u64, Error>>>,
    cluster: Arc<Cluster>,
}

impl Barrier {
    pub fn start(cluster: Arc<Cluster>) -> Self {
        let (queue, mut arrivals) = mpsc::channel(limits::QUEUED_READS);
        let barrier = Self { queue, cluster: cluster.clone() };
        tokio::spawn(async move {
            let mut readers = Vec::new();
            while arrivals.recv_many(&mut readers, limits::QUEUED_READS).await > 0 {
                let index = cluster.read_index().await;
                for reader in readers.drain(..) {
                    let _ = reader.send(index.clone());
                }
            }
        });
        barrier
    }

    pub async fn wait(&self) -> Result<(), Error> {
        let (reader, index) = oneshot::channel();
        self.queue.try_send(reader).map_err(|_| overloaded("reads"))?;
        let stopped = |_| Error::new(Code::Unavailable, "the node stopped; try another node");
        self.catch_up(index.await.map_err(stopped)??).await
    }

    /// Waits until this replica has applied the entry at `index`.
    pub async fn catch_up(&self, index: u64) -> Result<(), Error> {
        let state = &self.cluster.state;
        if state.applied().index >= index {
            return Ok(());
        }
        // Boxed, because every waiting call would otherwise carry room for it.
        Box::pin(timeout(limits::CATCH_UP_WAIT, state.wait_for(index))).await.map_err(|_| {
            Error::new(Code::Unavailable, "the node is catching up; try again, or try another node")
        })
    }
}
