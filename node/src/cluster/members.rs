//! An operator's changes of the members. The leader makes one at a time, and none that would cost
//! the cluster its quorum.

use std::collections::{BTreeMap, BTreeSet};

use blackboard_proto::{ChangeMemberRequest, Code, Error, MemberChange};
use itertools::Itertools;
use openraft::ChangeMembers;
use tokio::time::timeout;

use super::Cluster;
use crate::{
    limits,
    peers::{Lane, cause, never_sent},
    raft::{Member, NodeId, wire::ProbeResponse},
    settings::parse_address,
};

type Change = ChangeMembers<NodeId, Member>;

impl Cluster {
    /// Has the leader make the change. Returns whether there was anything to do.
    pub async fn change_member(&self, request: ChangeMemberRequest) -> Result<bool, Error> {
        let leader =
            self.leadership.borrow().leader.clone().ok_or_else(|| wait("there is no leader"))?;
        if leader == self.me {
            return self.lead_change(request).await;
        }
        let mut client =
            self.directory.client(&leader, Lane::Control).map_err(|it| wait(it.message()))?;
        match client.change_member(request).await {
            Ok(response) => Ok(response.into_inner().changed),
            Err(status) if never_sent(&status) => Err(wait("the leader cannot be reached")),
            Err(status) => Err(Error::from_status(&status).unwrap_or_else(unknown)),
        }
    }

    /// The leader's half of [`change_member`](Self::change_member).
    pub async fn lead_change(&self, request: ChangeMemberRequest) -> Result<bool, Error> {
        self.confirm_leadership().await.ok_or_else(|| wait("the leader is changing"))?;
        if request.change() == MemberChange::Add && !request.address.is_empty() {
            parse_address(&request.address)
                .ok_or_else(|| Error::new(Code::Invalid, "the address is not HOST:PORT"))?;
        }
        let answers = self.answers().await;
        self.finish_change_of_voters().await;
        let busy = || wait("another change of members is under way");
        let _one_at_a_time = self.admitting.try_lock().map_err(|_| busy())?;
        let (membership, name) = (self.membership(), &request.name);
        let [voters] = &membership.get_joint_config()[..] else { return Err(busy()) };
        let named: BTreeSet<_> =
            membership.nodes().filter(|it| it.1.name == *name).map(|it| *it.0).collect();
        let voter = named.intersection(voters).next().copied();
        let change = match (request.change(), voter, named.first()) {
            (MemberChange::Unspecified, ..) => {
                return Err(Error::new(Code::Invalid, "the change is missing"));
            }
            (MemberChange::Add, _, Some(_))
            | (MemberChange::Promote, Some(_), _)
            | (MemberChange::Remove, _, None) => {
                return Ok(false);
            }
            (MemberChange::Add, ..) => self.addition(&request).await?,
            (_, _, None) => {
                return Err(Error::new(
                    Code::NotFound,
                    format!("no member is named {name:?}; see `blackboard status`"),
                ));
            }
            (MemberChange::Promote, None, Some(&learner)) => {
                check_caught_up(&answers, learner, name)?;
                ChangeMembers::ReplaceAllVoters(with_quorum(&answers, voters | &[learner].into())?)
            }
            (MemberChange::Remove, None, _) => ChangeMembers::RemoveNodes(named),
            (MemberChange::Remove, Some(voter), _) => {
                let others = with_quorum(&answers, voters - &named)?;
                if voter == self.me.id {
                    self.transfer_to(self.successor()).await;
                    return Err(wait("the member is handing over its leadership"));
                }
                ChangeMembers::Batch(vec![
                    ChangeMembers::RemoveNodes(&named - voters),
                    ChangeMembers::ReplaceAllVoters(others),
                ])
            }
            (MemberChange::Lead, None, _) => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("{name} is a learner; promote it first"),
                ));
            }
            (MemberChange::Lead, Some(voter), _) => {
                return self.move_leadership(&answers, voter, name).await;
            }
        };
        tracing::info!(node = self.me.name, member = name, change = ?request.change(), "changing the members");
        let changed =
            timeout(limits::COMMIT_WAIT, self.raft.change_membership(change, false)).await;
        changed.ok().and_then(Result::ok).map(|_| true).ok_or_else(unknown)
    }

    async fn addition(
        &self,
        ChangeMemberRequest { name, address, .. }: &ChangeMemberRequest,
    ) -> Result<Change, Error> {
        let conflict = |message: String| Err(Error::new(Code::Conflict, message));
        if self.folder.identity().alone {
            return conflict(
                "a node without --peers stays alone; restore its backup into a cluster".into(),
            );
        }
        self.directory.learn(name, address);
        let Some(known) = self.directory.address_of(name) else {
            return Err(Error::new(
                Code::Invalid,
                format!("the leader's --peers lacks {name:?}; give its HOST:PORT"),
            ));
        };
        let found = self.directory.ask(name).await;
        let found = found
            .map_err(|it| wait(&format!("{name} does not answer at {known} ({})", cause(&it))))?;
        let (level, needed) =
            (found.report.unwrap_or_default().feature_level, self.state.applied().level);
        if found.history_id.is_some_and(|it| Some(it) != self.folder.history_id()) {
            return conflict(format!(
                "{name} belongs to another cluster; start it on an empty folder"
            ));
        } else if found.last.is_some() {
            return Err(wait(&format!(
                "{name} has yet to drop the data of its earlier membership"
            )));
        } else if level < needed {
            return conflict(format!(
                "{name} has feature level {level} and the cluster {needed}; upgrade it"
            ));
        }
        let address = if address.is_empty() { known } else { address.clone() };
        Ok(ChangeMembers::AddNodes(BTreeMap::from([(
            found.node_id,
            Member { name: name.clone(), address },
        )])))
    }

    async fn move_leadership(
        &self,
        answers: &[ProbeResponse],
        to: NodeId,
        name: &str,
    ) -> Result<bool, Error> {
        if to == self.me.id {
            return Ok(false);
        }
        check_caught_up(answers, to, name)?;
        self.transfer_to(Some(to)).await;
        let leads = self.leadership.borrow().leader.as_ref().is_some_and(|it| it.id == to);
        if leads { Ok(true) } else { Err(unknown()) }
    }
}

/// A node serves only while it keeps up with the leader.
fn check_caught_up(answers: &[ProbeResponse], id: NodeId, name: &str) -> Result<(), Error> {
    match answers.iter().find(|it| it.node_id == id).and_then(|it| it.report.as_ref()) {
        Some(report) if report.serving => Ok(()),
        Some(_) => Err(wait(&format!("{name} is still catching up"))),
        None => Err(wait(&format!("{name} does not answer"))),
    }
}

fn with_quorum(
    answers: &[ProbeResponse],
    voters: BTreeSet<NodeId>,
) -> Result<BTreeSet<NodeId>, Error> {
    let present =
        answers.iter().filter(|it| voters.contains(&it.node_id)).map(|it| &it.name).collect_vec();
    if present.len() > voters.len() / 2 {
        return Ok(voters);
    }
    if voters.is_empty() {
        return Err(Error::new(Code::Conflict, "it is the last voter; promote another first"));
    }
    let message = format!(
        "of the {} voters that this would leave, only {} answer, which is no quorum; first bring \
         back or remove those that are down",
        voters.len(),
        present.len()
    );
    Err(Error::new(Code::Conflict, message))
}

fn wait(reason: &str) -> Error {
    Error::new(Code::Unavailable, format!("{reason}; try again"))
}

fn unknown() -> Error {
    Error::new(Code::OutcomeUnknown, "the change may or may not be made; ask for it again")
}
