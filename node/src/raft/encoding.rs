//! openraft's types as protobuf messages and back, for both the disk and the peer port.

use std::collections::{BTreeMap, BTreeSet};

use blackboard_machine::Fault;
use openraft::{
    EntryPayload,
    raft::{
        AppendEntriesRequest, AppendError, AppendResult, ConflictHint, VoteRequest, VoteResponse,
    },
};
use prost::Message;

use super::{
    EncodedBatch, Entry, LeaderId, LogId, Member, Membership, SnapshotMeta, StoredMembership,
    Types, Vote,
    wire::{self, log_entry::Payload, membership},
};

/// A message that lacks a part which it must have.
#[derive(Debug, thiserror::Error)]
#[error("a Raft record without a valid {0}")]
pub struct Malformed(&'static str);

impl From<Malformed> for Fault {
    fn from(malformed: Malformed) -> Self {
        Self::Undecodable(malformed.to_string())
    }
}

impl From<Malformed> for tonic::Status {
    fn from(malformed: Malformed) -> Self {
        Self::invalid_argument(malformed.to_string())
    }
}

pub fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M, Malformed> {
    M::decode(bytes).map_err(|_| Malformed("encoding"))
}

pub fn required_vote(vote: Option<wire::Vote>) -> Result<Vote, Malformed> {
    vote.map(Into::into).ok_or(Malformed("vote"))
}

impl From<LogId> for wire::LogId {
    fn from(id: LogId) -> Self {
        Self { term: id.leader_id.term, leader_id: id.leader_id.node_id, index: id.index }
    }
}

impl From<wire::LogId> for LogId {
    fn from(id: wire::LogId) -> Self {
        Self::new(LeaderId { term: id.term, node_id: id.leader_id }, id.index)
    }
}

impl From<Vote> for wire::Vote {
    fn from(vote: Vote) -> Self {
        Self {
            term: vote.leader_id.term,
            node_id: vote.leader_id.node_id,
            committed: vote.committed,
        }
    }
}

impl From<wire::Vote> for Vote {
    fn from(vote: wire::Vote) -> Self {
        let leader_id = LeaderId { term: vote.term, node_id: vote.node_id };
        Self { leader_id, committed: vote.committed }
    }
}

impl From<&Membership> for wire::Membership {
    fn from(membership: &Membership) -> Self {
        let voters =
            |ids: &BTreeSet<u64>| membership::Voters { node_ids: ids.iter().copied().collect() };
        let member = |(&node_id, it): (&u64, &Member)| membership::Member {
            node_id,
            name: it.name.clone(),
            address: it.address.clone(),
        };
        Self {
            voters: membership.get_joint_config().iter().map(voters).collect(),
            members: membership.nodes().map(member).collect(),
        }
    }
}

impl TryFrom<wire::Membership> for Membership {
    type Error = Malformed;

    fn try_from(wire::Membership { voters, members }: wire::Membership) -> Result<Self, Malformed> {
        let voters = voters.into_iter().map(|set| set.node_ids.into_iter().collect()).collect();
        let members: BTreeMap<_, _> = members
            .into_iter()
            .map(|it| (it.node_id, Member { name: it.name, address: it.address }))
            .collect();
        Self::new(voters, members).map_err(|_| Malformed("membership"))
    }
}

impl From<&Entry> for wire::LogEntry {
    fn from(entry: &Entry) -> Self {
        let payload = match &entry.payload {
            EntryPayload::Blank => Payload::Blank(wire::Empty {}),
            EntryPayload::Normal(batch) => Payload::Batch(batch.0.clone()),
            EntryPayload::Membership(membership) => Payload::Membership(membership.into()),
        };
        Self { log_id: Some(entry.log_id.into()), payload: Some(payload) }
    }
}

impl TryFrom<wire::LogEntry> for Entry {
    type Error = Malformed;

    fn try_from(entry: wire::LogEntry) -> Result<Self, Malformed> {
        let payload = match entry.payload.ok_or(Malformed("payload"))? {
            Payload::Blank(_) => EntryPayload::Blank,
            Payload::Batch(bytes) => EntryPayload::Normal(EncodedBatch(bytes)),
            Payload::Membership(membership) => EntryPayload::Membership(membership.try_into()?),
        };
        Ok(Self { log_id: entry.log_id.ok_or(Malformed("log ID"))?.into(), payload })
    }
}

impl TryFrom<wire::Progress> for SnapshotMeta {
    type Error = Malformed;

    fn try_from(progress: wire::Progress) -> Result<Self, Malformed> {
        let membership = progress.membership.map(Membership::try_from).transpose()?;
        let log_id = progress.membership_log_id.map(Into::into);
        Ok(Self {
            last_log_id: progress.applied.map(Into::into),
            last_membership: StoredMembership::new(log_id, membership.unwrap_or_default()),
        })
    }
}

impl From<AppendEntriesRequest<Types>> for wire::AppendRequest {
    fn from(request: AppendEntriesRequest<Types>) -> Self {
        Self {
            vote: Some(request.vote.into()),
            previous: request.prev_log_id.map(Into::into),
            entries: request.entries.iter().map(Into::into).collect(),
            leader_commit: request.leader_commit.map(Into::into),
        }
    }
}

impl TryFrom<wire::AppendRequest> for AppendEntriesRequest<Types> {
    type Error = Malformed;

    fn try_from(request: wire::AppendRequest) -> Result<Self, Malformed> {
        Ok(Self {
            vote: required_vote(request.vote)?,
            prev_log_id: request.previous.map(Into::into),
            entries: request.entries.into_iter().map(Entry::try_from).collect::<Result<_, _>>()?,
            leader_commit: request.leader_commit.map(Into::into),
        })
    }
}

impl From<AppendResult<Types>> for wire::AppendResponse {
    fn from(result: AppendResult<Types>) -> Self {
        let mut response = Self::default();
        match result {
            Ok(matched) => response.matched = matched.map(Into::into),
            Err(AppendError::HigherVote(vote)) => response.higher_vote = Some(vote.into()),
            Err(AppendError::Conflict { log_id, hint }) => {
                response.conflict = Some(log_id.into());
                response.conflict_hint =
                    hint.into_iter().flat_map(|hint| hint.log_ids).map(Into::into).collect();
            }
        }
        response
    }
}

impl From<wire::AppendResponse> for AppendResult<Types> {
    fn from(response: wire::AppendResponse) -> Self {
        match (response.higher_vote, response.conflict) {
            (Some(vote), _) => Err(AppendError::HigherVote(vote.into())),
            (None, Some(log_id)) => {
                let samples: Vec<_> = response.conflict_hint.into_iter().map(Into::into).collect();
                let hint = (!samples.is_empty()).then(|| ConflictHint::new(samples));
                Err(AppendError::Conflict { log_id: log_id.into(), hint })
            }
            (None, None) => Ok(response.matched.map(Into::into)),
        }
    }
}

impl From<VoteRequest<Types>> for wire::VoteRequest {
    fn from(request: VoteRequest<Types>) -> Self {
        Self {
            vote: Some(request.vote.into()),
            last: request.last_log_id.map(Into::into),
            transfer_from: request.leadership_transfer_from.map(Into::into),
            pre_vote: false,
        }
    }
}

impl TryFrom<wire::VoteRequest> for VoteRequest<Types> {
    type Error = Malformed;

    fn try_from(request: wire::VoteRequest) -> Result<Self, Malformed> {
        Ok(Self {
            vote: required_vote(request.vote)?,
            last_log_id: request.last.map(Into::into),
            leadership_transfer_from: request.transfer_from.map(Into::into),
        })
    }
}

impl From<VoteResponse<Types>> for wire::VoteResponse {
    fn from(response: VoteResponse<Types>) -> Self {
        Self {
            vote: Some(response.vote.into()),
            last: response.last_log_id.map(Into::into),
            granted: response.vote_granted,
            clock_ms: 0,
        }
    }
}

impl TryFrom<wire::VoteResponse> for VoteResponse<Types> {
    type Error = Malformed;

    fn try_from(response: wire::VoteResponse) -> Result<Self, Malformed> {
        Ok(Self::new(
            required_vote(response.vote)?,
            response.last.map(Into::into),
            response.granted,
        ))
    }
}
