//! The leader's side of joining. A new node becomes a learner, catches up, and then replaces the
//! voter of its name, if there is one. Each request takes one step from whatever the membership is, so a crash of
//! either side needs no recovery of its own.

use std::collections::{BTreeMap, BTreeSet};

use openraft::ChangeMembers;
use tokio::time::timeout;

use super::Cluster;
use crate::{
    limits,
    raft::{
        Member, NodeId,
        wire::{JoinRequest, join_response::Verdict},
    },
};

impl Cluster {
    pub async fn admit(&self, joiner: JoinRequest) -> Verdict {
        let ours = joiner.history_id.is_none_or(|it| Some(it) == self.folder.history_id());
        // A deposed leader's idea of the members must not turn anyone away.
        if !ours || !self.leads() {
            return Verdict::Pending;
        }
        let Some(committed) = self.confirm_leadership().await else { return Verdict::Pending };
        self.finish_change_of_voters().await;
        let Ok(_one_at_a_time) = self.admitting.try_lock() else { return Verdict::Pending };
        let membership = self.membership();
        let [voters] = &membership.get_joint_config()[..] else { return Verdict::Pending };
        let namesakes = membership.nodes().filter(|(_, member)| member.name == joiner.name);
        let namesakes: BTreeSet<NodeId> = namesakes.map(|(id, _)| *id).collect();

        let is_committed = membership.log_id().is_some_and(|it| it.index <= committed);
        let change = if namesakes.is_empty() {
            // A node that hears this deletes its data, so the change must be past undoing.
            return if is_committed { Verdict::Stranger } else { Verdict::Pending };
        } else if joiner.feature_level < self.state.applied().level {
            return Verdict::Outdated;
        } else if voters.contains(&joiner.node_id) || joiner.name == self.me.name {
            return Verdict::Pending;
        } else if !namesakes.contains(&joiner.node_id) {
            if joiner.has_voted {
                return Verdict::Replaced;
            }
            tracing::info!(node = self.me.name, joiner = joiner.name, "adding a learner");
            let former = namesakes.first().and_then(|id| membership.get_node(id));
            let learner = BTreeMap::from([(joiner.node_id, former.cloned().unwrap_or_default())]);
            let abandoned_learners = &namesakes - voters;
            ChangeMembers::Batch(vec![
                ChangeMembers::RemoveNodes(abandoned_learners),
                ChangeMembers::AddNodes(learner),
            ])
        } else if joiner.caught_up && !voters.is_disjoint(&namesakes) {
            tracing::info!(node = self.me.name, joiner = joiner.name, "promoting a learner");
            ChangeMembers::ReplaceAllVoters(&(voters - &namesakes) | &[joiner.node_id].into())
        } else {
            return Verdict::Pending;
        };
        self.change_membership(change).await;
        Verdict::Pending
    }

    /// A change of voters takes two entries, and an interruption can leave only the first.
    pub(super) async fn finish_change_of_voters(&self) {
        if let Ok(_one_at_a_time) = self.admitting.try_lock()
            && let [_, .., wanted] = &self.membership().get_joint_config()[..]
            && self.leads()
        {
            self.change_membership(ChangeMembers::ReplaceAllVoters(wanted.clone())).await;
        }
    }

    /// A failure needs no handling: the joiner asks again.
    async fn change_membership(&self, change: ChangeMembers<NodeId, Member>) {
        let changed =
            timeout(limits::COMMIT_WAIT, self.raft.change_membership(change, false)).await;
        if let Ok(Err(error)) = changed {
            tracing::debug!(%error, "the membership did not change");
        }
    }
}
