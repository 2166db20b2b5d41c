//! How a node comes to be a member: by founding the cluster, or by joining it.
//!
//! A cluster is founded only when every peer answers that it is empty, and only by the peer whose
//! name sorts first. Silence is not emptiness. Any other empty node asks the leader to let it in.

use std::{collections::BTreeMap, sync::atomic::Ordering};

use blackboard_machine::Fault;
use futures::future::join_all;
use itertools::Itertools;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::{Cluster, Duty};
use crate::{
    folder::{Identity, Phase},
    halt::Cause,
    limits,
    peers::cause,
    raft::{
        Member, NodeId,
        wire::{JoinRequest, ProbeResponse, join_response::Verdict},
    },
};

type Probes = [(String, Result<ProbeResponse, Status>)];

impl Cluster {
    /// Whether this node is part of `history_id`. A node of no history becomes part of the first
    /// one that calls it by its ID, since only a cluster that has it as a member knows that ID.
    pub fn enter(&self, history_id: u64) -> bool {
        let identity = self.folder.identity();
        if identity.history_id.is_some_and(|own| own != history_id) {
            return false;
        }
        if identity.phase != Phase::Empty {
            return true;
        }
        let entered =
            self.folder.update(|it| (it.history_id, it.phase) = (Some(history_id), Phase::Joining));
        entered.map_err(|fault| self.halt.now(fault)).is_ok()
    }

    pub(super) async fn keep_membership(&self) -> Duty {
        let mut reported = String::new();
        loop {
            let phase = self.folder.identity().phase;
            if let Phase::Founding(members) = phase {
                self.initialize(members).await?;
            } else if !(self.is_settled() && self.in_touch.load(Ordering::Relaxed)) {
                let probes = self.directory.probe().await;
                if self.seek_membership(&probes, &mut reported).await? {
                    continue;
                }
            } else if phase == Phase::Joining {
                self.folder.discard_damaged()?;
                if self.membership().voter_ids().contains(&self.me.id) {
                    self.folder.update(|identity| identity.phase = Phase::Voter)?;
                    tracing::info!(node = self.me.name, "joined as a voter");
                }
            }
            sleep(limits::UPKEEP).await;
        }
    }

    /// Returns true if this node is to found the cluster.
    async fn seek_membership(&self, probes: &Probes, reported: &mut String) -> Result<bool, Cause> {
        let answers: Vec<_> = probes.iter().filter_map(|(_, probe)| probe.as_ref().ok()).collect();
        // Read before asking, since it may be added in the meantime.
        let Identity { history_id, phase, .. } = self.folder.identity();
        let is_foreign = |other: Option<u64>| other.zip(history_id).is_some_and(|(a, b)| a != b);
        let foreign = answers.iter().filter(|answer| is_foreign(answer.history_id)).count();
        if foreign > probes.len().div_ceil(2) {
            let message = "the data folder belongs to another cluster than most of its peers do";
            return Err(Cause::Other(format!("{message}; check --data and --peers")));
        }
        let all_empty =
            answers.len() == probes.len() && answers.iter().all(|it| it.history_id.is_none());
        if all_empty && history_id.is_none() && answers.iter().all(|it| self.me.name < it.name) {
            let others = answers.iter().map(|answer| (answer.name.clone(), answer.node_id));
            let members = others.chain([(self.me.name.clone(), self.me.id)]).collect();
            self.folder.update(|identity| {
                if identity.phase == Phase::Empty {
                    identity.history_id = Some(rand::random_range(1..=u64::MAX));
                    identity.phase = Phase::Founding(members);
                }
            })?;
            return Ok(true);
        }
        let members =
            answers.iter().filter(|it| it.history_id.is_some() && !is_foreign(it.history_id));
        let verdicts = join_all(members.map(|member| self.ask_to_join(&member.name))).await;
        let is_stranger = verdicts.contains(&Some(Verdict::Stranger));
        if is_stranger && phase != Phase::Empty {
            return Err(Cause::Removed);
        }
        self.report_obstacle(probes, is_stranger, reported);
        if verdicts.contains(&Some(Verdict::Outdated)) {
            return Err(self.options.outdated());
        }
        if verdicts.contains(&Some(Verdict::Replaced)) {
            return Err(
                Fault::Damaged("it is from before another node took this name".into()).into()
            );
        }
        // A leader that was elected halfway through a change of voters has nobody else to ask.
        self.finish_change_of_voters().await;
        Ok(false)
    }

    async fn ask_to_join(&self, name: &str) -> Option<Verdict> {
        let identity = self.folder.identity();
        let request = JoinRequest {
            name: identity.name,
            node_id: identity.node_id,
            history_id: identity.history_id,
            has_voted: identity.phase == Phase::Voter,
            feature_level: self.options.feature_level,
            caught_up: self.in_touch.load(Ordering::Relaxed),
        };
        let mut client = self.directory.client_by_name(name).ok()?;
        Some(timeout(limits::PEER_CALL, client.join(request)).await.ok()?.ok()?.get_ref().verdict())
    }

    /// Safe to repeat after a crash, since the folder fixed the members first.
    async fn initialize(&self, members: BTreeMap<String, NodeId>) -> Result<(), Cause> {
        let stopped = |error: &dyn std::error::Error| {
            Cause::Other(format!("cannot found the cluster: {error}"))
        };
        if !self.raft.is_initialized().await.map_err(|error| stopped(&error))? {
            tracing::info!(
                node = self.me.name,
                members = members.keys().join(","),
                "founding a cluster"
            );
            let members: BTreeMap<_, _> = members
                .into_iter()
                .map(|(name, id)| {
                    (
                        id,
                        Member {
                            address: self.directory.address_of(&name).unwrap_or_default(),
                            name,
                        },
                    )
                })
                .collect();
            self.raft.initialize(members).await.map_err(|error| stopped(&error))?;
        }
        Ok(self.folder.update(|identity| identity.phase = Phase::Joining)?)
    }

    /// Says what stands in the way, once for each change.
    fn report_obstacle(&self, probes: &Probes, is_stranger: bool, reported: &mut String) {
        let silent = probes.iter().filter_map(|(name, it)| Some((name, it.as_ref().err()?)));
        let missing = silent.map(|(name, status)| format!("{name} ({})", cause(status))).join(", ");
        let obstacle = match self.lost_majority(probes) {
            Some(lost) => format!(
                "{lost} lost their data, so no quorum can return; put their disks back, or \
                 see `blackboard recover`"
            ),
            None if is_stranger => "waiting for `blackboard member add`".into(),
            None if missing.is_empty() => self.bar_to_founding(probes).unwrap_or_default(),
            None => format!("waiting for {missing}"),
        };
        if obstacle != *reported && !obstacle.is_empty() {
            tracing::warn!(node = self.me.name, "{obstacle}");
        }
        *reported = obstacle;
    }

    /// A node that was removed has no data, and still answers for its cluster.
    fn bar_to_founding(&self, probes: &Probes) -> Option<String> {
        let answers = || probes.iter().filter_map(|(_, probe)| probe.as_ref().ok());
        let former = answers().filter(|it| it.history_id.is_some()).map(|it| &it.name).join(", ");
        let all_empty = self.folder.history_id().is_none() && answers().all(|it| it.last.is_none());
        (all_empty && !former.is_empty()).then(|| {
            format!(
                "{former}: no data, but part of a cluster; to found a new one, empty every folder"
            )
        })
    }

    /// The voters in whose place an empty node answers, if too few others are left for a quorum.
    fn lost_majority(&self, probes: &Probes) -> Option<String> {
        let membership = self.membership();
        let answers = probes.iter().filter_map(|(_, probe)| probe.as_ref().ok());
        let had_a_vote = |name| {
            membership
                .voter_ids()
                .any(|id| membership.get_node(&id).is_some_and(|it| it.name == name))
        };
        let lost = answers.filter(|it| {
            membership.get_node(&it.node_id).is_none() && had_a_vote(it.name.as_str())
        });
        let (lost, voters) =
            (lost.map(|it| &it.name).collect_vec(), membership.voter_ids().count());
        (voters > 0 && lost.len() >= voters.div_ceil(2)).then(|| lost.iter().join(" and "))
    }
}
