//! Answering peers.

use std::sync::{Arc, atomic::Ordering};

use anyhow::Context;
use blackboard_machine::{Batch, Fault, restore::Pairs};
use blackboard_proto::{ChangeMemberRequest, ChangeMemberResponse, ReplicaDigest};
use futures::{StreamExt, stream::BoxStream};
use openraft::{
    Snapshot,
    raft::{AppendEntriesRequest, AppendError, TransferLeaderRequest},
};
use prost::Message;
use tokio::net::TcpListener;
use tonic::{Request, Response, Status, Streaming, service::interceptor::InterceptedService};

use super::gate::{Addressee, Gate};
use crate::{
    cluster::{Cluster, wall_clock_ms},
    grpc, limits,
    raft::{
        encoding::required_vote,
        wire::{self, Empty, peer_server},
    },
    storage::Incoming,
};

type Answer<T> = Result<Response<T>, Status>;
type AppendResponses = BoxStream<'static, Result<wire::AppendResponse, Status>>;

pub async fn serve(port: TcpListener, cluster: Arc<Cluster>) -> anyhow::Result<()> {
    let secret = cluster.directory.secret.clone().context("peers need a secret")?;
    let gate = Gate { secret, name: cluster.me.name.as_str().into() };
    let connections = grpc::accept(port, limits::PEER_CONNECTIONS, cluster.directory.tls.clone());
    let peers = peer_server::PeerServer::new(Server(cluster))
        .max_decoding_message_size(limits::PEER_MESSAGE_BYTES);
    let mut server = grpc::server(limits::PEER_BULK_SILENCE);
    let router = server.add_service(InterceptedService::new(peers, gate));
    Ok(router.serve_with_incoming(connections).await?)
}

struct Server(Arc<Cluster>);

impl Server {
    /// The message of a call that is meant for this node.
    fn accept<T>(&self, request: Request<T>) -> Result<T, Status> {
        match Addressee::of(request.metadata()) {
            Some(to) if to.node_id == self.0.me.id && self.0.enter(to.history_id) => {
                Ok(request.into_inner())
            }
            _ => Err(Status::failed_precondition("meant for another node or another cluster")),
        }
    }

    fn storage_failed(&self, fault: Fault) -> Status {
        self.0.halt.in_call(fault).into()
    }
}

fn stopped(error: impl ToString) -> Status {
    Status::unavailable(error.to_string())
}

#[tonic::async_trait]
impl peer_server::Peer for Server {
    type AppendStream = AppendResponses;
    type HeartbeatStream = AppendResponses;

    async fn append(
        &self,
        request: Request<Streaming<wire::AppendRequest>>,
    ) -> Answer<AppendResponses> {
        let requests = futures::stream::unfold(self.accept(request)?, async |mut messages| {
            let request = AppendEntriesRequest::try_from(messages.message().await.ok()??).ok()?;
            Some((request, messages))
        });
        let results = self.0.raft.stream_append(requests);
        Ok(Response::new(results.map(|result| Ok(result.map_err(stopped)?.into())).boxed()))
    }

    async fn heartbeat(
        &self,
        request: Request<Streaming<wire::AppendRequest>>,
    ) -> Answer<AppendResponses> {
        let (mut messages, cluster) = (self.accept(request)?, self.0.clone());
        Ok(Response::new(Box::pin(async_stream::try_stream! {
            while let Some(message) = messages.message().await? {
                let result = cluster.raft.append_entries(message.try_into()?).await.map_err(stopped)?;
                // A heartbeat names only what this node has acknowledged.
                if let Err(AppendError::Conflict { log_id, .. }) = &result {
                    let lost = format!("the log has lost entry {}, which it acknowledged", log_id.index);
                    Err(cluster.halt.in_call(Fault::Damaged(lost)))?;
                }
                let has_subscribers = cluster.has_subscribers.load(Ordering::Relaxed);
                let (clock_ms, short_of_space) = (wall_clock_ms(), cluster.space.own.lock().is_short());
                yield wire::AppendResponse { clock_ms, has_subscribers, short_of_space, ..result.into() };
            }
        })))
    }

    async fn request_vote(
        &self,
        request: Request<wire::VoteRequest>,
    ) -> Answer<wire::VoteResponse> {
        let request = self.accept(request)?;
        let response = match request.pre_vote {
            true => self.0.raft.pre_vote(request.try_into()?).await,
            false => self.0.raft.vote(request.try_into()?).await,
        };
        let response = response.map_err(stopped)?.into();
        Ok(Response::new(wire::VoteResponse { clock_ms: wall_clock_ms(), ..response }))
    }

    async fn transfer_leader(&self, request: Request<wire::TransferRequest>) -> Answer<Empty> {
        let wire::TransferRequest { from, to, last } = self.accept(request)?;
        let request = TransferLeaderRequest::new(required_vote(from)?, to, last.map(Into::into));
        self.0.raft.handle_transfer_leader(request).await.map_err(stopped)?.map_err(stopped)?;
        Ok(Response::new(Empty {}))
    }

    async fn install_snapshot(
        &self,
        request: Request<Streaming<wire::SnapshotChunk>>,
    ) -> Answer<wire::Vote> {
        let mut chunks = self.accept(request)?;
        let failed = |fault| self.storage_failed(fault);
        let mut incoming = Incoming::start(self.0.state.clone()).await.map_err(failed)?;
        let leader_vote = loop {
            let chunk = chunks.message().await?.ok_or_else(|| Status::aborted("cut short"))?;
            let pairs = Pairs::decode(chunk.pairs)
                .map_err(|_| Status::invalid_argument("malformed pairs"))?;
            incoming = incoming.add(pairs).await.map_err(failed)?;
            if let Some(vote) = chunk.leader_vote {
                break vote.into();
            }
        };
        let checkpoint = incoming.finish().await.map_err(failed)?;
        let index = checkpoint.meta.last_log_id.map(|log_id| log_id.index);
        let snapshot = Snapshot { meta: checkpoint.meta.clone(), snapshot: checkpoint };
        let response =
            self.0.raft.install_full_snapshot(leader_vote, snapshot).await.map_err(stopped)?;
        tracing::info!(node = self.0.me.name, index, "received a snapshot");
        Ok(Response::new(response.vote.into()))
    }

    async fn propose(
        &self,
        request: Request<wire::ProposeRequest>,
    ) -> Answer<wire::ProposeResponse> {
        // A command that the machine cannot run would stop every node, so none is taken on trust.
        let batch = Batch::decode(self.accept(request)?.batch).ok().filter(Batch::is_well_formed);
        let mut batch = batch.ok_or_else(|| Status::invalid_argument("a malformed batch"))?;
        let committed = self.0.append(&mut batch).await?;
        // The follower must apply the entry before it can show a stale writer what it missed.
        if committed.iter().flat_map(|it| &it.outcomes).any(Result::is_err) {
            self.0.pacing.hurry();
        }
        let response = match committed {
            Some(done) => wire::ProposeResponse {
                index: Some(done.index),
                responses: done.outcomes.into_iter().map(Into::into).collect(),
            },
            None => wire::ProposeResponse::default(),
        };
        Ok(Response::new(response))
    }

    async fn read_index(&self, request: Request<Empty>) -> Answer<wire::ReadIndexResponse> {
        self.accept(request)?;
        let index = self.0.confirm_leadership().await.ok_or_else(|| stopped("not the leader"))?;
        self.0.pacing.hurry();
        Ok(Response::new(wire::ReadIndexResponse { index }))
    }

    async fn change_member(
        &self,
        request: Request<ChangeMemberRequest>,
    ) -> Answer<ChangeMemberResponse> {
        Ok(Response::new(ChangeMemberResponse {
            changed: self.0.lead_change(self.accept(request)?).await?,
        }))
    }

    async fn digest(&self, request: Request<wire::DigestRequest>) -> Answer<ReplicaDigest> {
        Ok(Response::new(self.0.digest_at(self.accept(request)?.index).await))
    }

    async fn sightings(
        &self,
        request: Request<wire::SightingsRequest>,
    ) -> Answer<wire::SightingsResponse> {
        let application = blackboard_machine::ApplicationId(self.accept(request)?.application);
        Ok(Response::new(wire::SightingsResponse {
            sightings: self.0.callers.sightings(application),
        }))
    }

    async fn probe(&self, _: Request<Empty>) -> Answer<wire::ProbeResponse> {
        Ok(Response::new(self.0.describe()))
    }

    async fn join(&self, request: Request<wire::JoinRequest>) -> Answer<wire::JoinResponse> {
        let verdict = self.0.admit(request.into_inner()).await;
        Ok(Response::new(wire::JoinResponse { verdict: verdict.into() }))
    }
}
