//! An operator's view of the nodes, and changes to them.

use blackboard_proto::{
    ChangeMemberRequest, CompareReplicasRequest, CompareReplicasResponse, MemberChange,
    StatusRequest, StatusResponse,
};
use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::timeout;

use crate::{Client, Code, Error, Result, link::Link};

/// A node of the cluster, by its name. Made by [`Client::member`].
///
/// Each change is safe to ask for again, and returns false if it was so already.
#[derive(Clone, Debug)]
pub struct ClusterMember {
    client: Client,
    name: String,
}

impl Client {
    /// The cluster as one of its members sees it. This needs an operator, but no quorum.
    pub async fn status(&self) -> Result<StatusResponse> {
        let ask = async |link: &Link| {
            let answer = link.connect().await?.status(link.authorized(StatusRequest {})).await;
            answer.map(tonic::Response::into_inner).map_err(|status| link.error(&status))
        };
        let mut answers: FuturesUnordered<_> = self.router.links().iter().map(ask).collect();
        let mut best = Err(Error::new(Code::Unavailable, "no node answered; check that they run"));
        // A node that is cut off, or is no member yet, has the last word only if no other has one.
        let rank = |it: &Result<StatusResponse>| {
            it.as_ref().ok().map(|it| (it.leader.is_some(), it.members.len()))
        };
        let gather = async {
            while !matches!(rank(&best), Some((true, _)))
                && let Some(answer) = answers.next().await
            {
                if rank(&answer) >= rank(&best) {
                    best = answer;
                }
            }
        };
        let _ = timeout(self.policy.deadline, gather).await;
        best
    }

    /// The node with this name, for an operator to manage.
    pub fn member(&self, name: impl Into<String>) -> ClusterMember {
        ClusterMember { client: self.clone(), name: name.into() }
    }

    /// Has every member hash its whole state as of one moment, which takes as long as reading it.
    pub async fn compare_replicas(&self) -> Result<CompareReplicasResponse> {
        let compare = |link: Link| async move {
            let request = link.authorized(CompareReplicasRequest {});
            link.connect().await?.compare_replicas(request).await.map_err(|it| link.error(&it))
        };
        Ok(self.through_a_serving_node(compare).await?.into_inner())
    }
}

impl ClusterMember {
    /// Makes a running, empty node a learner. `address` is the `HOST:PORT` of its peer port, which
    /// is needed unless the leader's `--peers` lists it.
    pub async fn add(&self, address: Option<&str>) -> Result<bool> {
        self.change(MemberChange::Add, address.unwrap_or_default()).await
    }

    /// Gives a learner a vote. It waits for it to catch up, until the client's deadline.
    pub async fn promote(&self) -> Result<bool> {
        self.change(MemberChange::Promote, "").await
    }

    /// Takes the node out of the cluster. When it learns of that, it deletes its data and stops.
    pub async fn remove(&self) -> Result<bool> {
        self.change(MemberChange::Remove, "").await
    }

    /// Makes it the leader.
    pub async fn lead(&self) -> Result<bool> {
        self.change(MemberChange::Lead, "").await
    }

    async fn change(&self, change: MemberChange, address: &str) -> Result<bool> {
        let request = &ChangeMemberRequest {
            name: self.name.clone(),
            change: change.into(),
            address: address.into(),
        };
        let attempt = |link: Link| async move {
            let mut stub = link.connect().await?;
            let answer = timeout(
                crate::retry::ATTEMPT,
                stub.change_member(link.authorized(request.clone())),
            )
            .await;
            let unknown = || {
                Error::new(Code::OutcomeUnknown, format!("{} did not answer; ask again", link.url))
            };
            answer
                .map_err(|_| unknown())?
                .map_err(|status| Error::from_status(&status).unwrap_or_else(unknown))
        };
        Ok(self.client.through_a_serving_node(attempt).await?.into_inner().changed)
    }
}
