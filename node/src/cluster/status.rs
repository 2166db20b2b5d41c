//! Describing this node to its peers, and the cluster to an operator.

use std::sync::atomic::{AtomicU64, Ordering};

use blackboard_proto::{MemberStatus, NodeReport, StatusResponse};
use itertools::Itertools;

use super::{Cluster, problems, wall_clock_ms};
use crate::{peers::cause, raft::wire::ProbeResponse};

/// The calls that this node has answered.
#[derive(Default)]
pub struct Traffic {
    reads: AtomicU64,
    writes: AtomicU64,
}

impl Traffic {
    pub fn count(&self, is_write: bool) {
        if is_write { &self.writes } else { &self.reads }.fetch_add(1, Ordering::Relaxed);
    }
}

impl Cluster {
    pub fn describe(&self) -> ProbeResponse {
        ProbeResponse {
            name: self.me.name.clone(),
            node_id: self.me.id,
            history_id: self.folder.history_id(),
            last: self.log.last().map(Into::into),
            report: Some(self.report()),
        }
    }

    pub fn report(&self) -> NodeReport {
        let disk = *self.space.own.lock();
        NodeReport {
            version: env!("CARGO_PKG_VERSION").into(),
            feature_level: self.options.feature_level,
            applied_index: self.state.applied().index,
            serving: self.in_touch.load(Ordering::Relaxed),
            erasing: self.is_erasing(),
            stored_bytes: self.state.stored_bytes(),
            disk_bytes: disk.bytes,
            disk_free_bytes: disk.free_bytes,
            disk_reserve_bytes: disk.reserve_bytes,
            reads: self.traffic.reads.load(Ordering::Relaxed),
            writes: self.traffic.writes.load(Ordering::Relaxed),
            clock_ms: wall_clock_ms(),
            certificate_expires_at_ms: self.certificates().map(|it| it.expires_at_ms()).min(),
        }
    }

    /// What each node that answers says of itself, this one too.
    pub async fn answers(&self) -> Vec<ProbeResponse> {
        let own = self.describe();
        let probes = self.directory.probe().await.into_iter().filter_map(|(_, probe)| probe.ok());
        probes.chain([own]).collect()
    }

    pub async fn status(&self) -> StatusResponse {
        let (probes, membership) = (self.directory.probe().await, self.membership());
        let own = self.describe();
        let answers = probes.iter().filter_map(|it| it.1.as_ref().ok()).chain([&own]).collect_vec();
        let silent =
            probes.iter().filter_map(|(name, it)| Some((&**name, cause(it.as_ref().err()?))));
        let report = |id| answers.iter().find(|it| it.node_id == id)?.report.clone();
        let furthest =
            membership.nodes().filter_map(|(&id, _)| Some(report(id)?.applied_index)).max();
        let members = membership.nodes().map(|(&node_id, member)| MemberStatus {
            name: member.name.clone(),
            node_id,
            voter: membership.voter_ids().contains(&node_id),
            lag: report(node_id)
                .zip(furthest)
                .map_or(0, |(it, furthest)| furthest - it.applied_index),
            report: report(node_id),
        });
        let leadership = self.leadership.borrow().clone();
        let in_touch = self.in_touch.load(Ordering::Relaxed);
        let status = StatusResponse {
            node: self.me.name.clone(),
            history_id: self.folder.history_id().unwrap_or_default(),
            leader: leadership.leader.filter(|_| in_touch).map(|leader| leader.name),
            term: leadership.term,
            members: members.sorted_by(|a, b| a.name.cmp(&b.name)).collect(),
            feature_level: self.state.applied().level,
            problems: Vec::new(),
        };
        let outsiders = answers.iter().filter(|it| membership.get_node(&it.node_id).is_none());
        let outsiders = outsiders.map(|it| it.name.as_str()).collect_vec();
        StatusResponse {
            problems: problems::of(&status, &outsiders, &silent.collect_vec(), self.is_restoring()),
            ..status
        }
    }
}
