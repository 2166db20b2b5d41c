//! Describing this node to its peers, and the cluster to an administrator.

use std::sync::atomic::Ordering;

use blackboard_proto::{MemberStatus, StatusResponse};
use itertools::Itertools;

use super::Cluster;
use crate::raft::wire::ProbeResponse;

impl Cluster {
    pub fn describe(&self) -> ProbeResponse {
        ProbeResponse {
            name: self.me.name.clone(),
            node_id: self.me.id,
            history_id: self.folder.history_id(),
            applied_index: self.state.applied().index,
            version: env!("CARGO_PKG_VERSION").into(),
            erasing: self.is_erasing(),
        }
    }

    pub async fn status(&self) -> StatusResponse {
        let probes = self.directory.probe().await.into_iter().filter_map(|(_, probe)| probe.ok());
        let answers: Vec<_> = probes.chain([self.describe()]).collect();
        let membership = self.membership();
        let members = membership.nodes().map(|(&node_id, member)| {
            let answer = answers.iter().find(|answer| answer.node_id == node_id);
            MemberStatus {
                name: member.name.clone(),
                node_id,
                voter: membership.voter_ids().contains(&node_id),
                reachable: answer.is_some(),
                applied_index: answer.map_or(0, |it| it.applied_index),
                version: answer.map(|it| it.version.clone()).unwrap_or_default(),
                erasing: answer.is_some_and(|it| it.erasing),
            }
        });
        let leadership = self.leadership.borrow().clone();
        let in_touch = self.in_touch.load(Ordering::Relaxed);
        StatusResponse {
            node: self.me.name.clone(),
            history_id: self.folder.history_id().unwrap_or_default(),
            leader: leadership.leader.filter(|_| in_touch).map(|leader| leader.name),
            term: leadership.term,
            members: members.sorted_by(|a, b| a.name.cmp(&b.name)).collect(),
        }
    }
}
