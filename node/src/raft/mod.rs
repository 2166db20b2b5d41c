//! How openraft is set up: its types and its timings.

pub mod encoding;

use std::fmt;

use blackboard_proto::Outcome;
use bytes::Bytes;
use openraft::{Config, SnapshotPolicy};

use crate::{limits, storage::Applier};

/// The messages of `proto/peer.proto`.
pub mod wire {
    tonic::include_proto!("blackboard.peer");
}

openraft::declare_raft_types!(
    pub Types: D = EncodedBatch, R = Vec<Outcome>, NodeId = NodeId, Node = Member,
);

pub type NodeId = u64;
pub type Raft = openraft::Raft<Types, Applier>;
pub type LeaderId = openraft::vote::leader_id_adv::LeaderId<u64, NodeId>;
pub type Entry = openraft::Entry<LeaderId, openraft::EntryPayload<EncodedBatch, Membership>>;
pub type LogId = openraft::LogId<LeaderId>;
pub type Vote = openraft::Vote<LeaderId>;
pub type Membership = openraft::Membership<NodeId, Member>;
pub type StoredMembership = openraft::StoredMembership<LeaderId, Membership>;
pub type SnapshotMeta = openraft::SnapshotMeta<LeaderId, Membership>;

/// A member is found by its name, whatever its address becomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    /// For the nodes whose `--peers` does not list it.
    pub address: String,
}

/// The machine's `Batch`. It is encoded once, and stays so on disk and on the wire.
#[derive(Clone)]
pub struct EncodedBatch(pub Bytes);

/// Shows no content, which would otherwise reach openraft's debug log.
impl fmt::Display for EncodedBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "batch of {} bytes", self.0.len())
    }
}

impl fmt::Debug for EncodedBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What an entry counts for in the bounds on memory and on the log.
pub fn weight(entry: &Entry) -> usize {
    match &entry.payload {
        openraft::EntryPayload::Normal(batch) => limits::ENTRY_OVERHEAD_BYTES + batch.0.len(),
        _ => limits::ENTRY_OVERHEAD_BYTES,
    }
}

pub fn config() -> Config {
    Config {
        heartbeat_interval: limits::HEARTBEAT_MS,
        election_timeout_min: limits::ELECTION_MS.0,
        election_timeout_max: limits::ELECTION_MS.1,
        enable_pre_vote: Some(true),
        quorum_loss_probe_interval: Some(limits::QUIET_MS),
        // Entries vary too much in size to be counted, so `cluster::upkeep` goes by bytes.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        // A follower whose log has shrunk halts itself. The leader must outlive finding out.
        allow_log_reversion: Some(true),
        broadcast_submitted_on_append: Some(true),
        backoff: Some("10ms 20ms ...200ms".into()),
        ..Config::default()
    }
}
