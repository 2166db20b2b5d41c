//! Comparing the replicas. An entry of the log has each keep its state as it then is, so they can
//! hash it at leisure while writes go on.

use blackboard_proto::{CompareReplicasResponse, ReplicaDigest};
use futures::future::join_all;
use itertools::Itertools;
use tokio::time::timeout;

use super::Cluster;
use crate::{
    limits,
    peers::{Lane, Peer},
    raft::wire::DigestRequest,
};

impl Cluster {
    pub async fn compare_at(&self, index: u64) -> CompareReplicasResponse {
        let membership = self.membership();
        let ask = async |peer: Peer| {
            let digest = match peer == self.me {
                true => Ok(self.digest_at(index).await),
                false => async {
                    self.directory
                        .client(&peer, Lane::Snapshot)?
                        .digest(DigestRequest { index })
                        .await
                }
                .await
                .map(tonic::Response::into_inner),
            };
            let digest = digest
                .unwrap_or_else(|it| failure(format!("it does not answer ({})", it.message())));
            ReplicaDigest { name: peer.name, ..digest }
        };
        let peers =
            membership.nodes().map(|(&id, it)| Peer { id, name: it.name.clone() }).collect_vec();
        let mut replicas = join_all(peers.into_iter().map(ask)).await;
        replicas.sort_by(|a, b| a.name.cmp(&b.name));
        let identical =
            replicas.iter().all(|it| it.failure.is_empty() && it.sha256 == replicas[0].sha256);
        CompareReplicasResponse { index, replicas, identical }
    }

    /// It reads every record, so it also finds damage that nothing has come across yet.
    pub async fn digest_at(&self, index: u64) -> ReplicaDigest {
        let _ = timeout(limits::COMPARISON_WAIT, self.state.wait_for(index)).await;
        let Some(checkpoint) = self.state.take_kept(index) else {
            return failure("it is catching up; try again".into());
        };
        match checkpoint.digest().await {
            Ok((records, sha256)) => {
                ReplicaDigest { records, sha256: sha256.into(), ..Default::default() }
            }
            Err(fault) => {
                self.halt.now(fault.clone());
                failure(fault.to_string())
            }
        }
    }
}

fn failure(failure: String) -> ReplicaDigest {
    ReplicaDigest { failure, ..Default::default() }
}
