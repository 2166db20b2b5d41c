//! Raft's calls to its peers.

use std::sync::Arc;

use futures::{Stream, StreamExt, future::BoxFuture, stream::BoxStream};
use openraft::{
    RaftNetworkFactory,
    errors::{RPCError, ReplicationClosed, StreamingError, Unreachable},
    network::{
        Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption,
    },
    raft::{
        AppendEntriesRequest, AppendResult, SnapshotResponse, TransferLeaderRequest,
        TransferLeaderResponse, VoteRequest, VoteResponse,
    },
    type_config::alias::SnapshotOf,
};
use prost::Message;
use tokio::{
    sync::{RwLock, mpsc, watch},
    time::timeout,
};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use super::{Directory, Lane, Pacing, Peer};
use crate::{
    cluster::{Clock, Space},
    halt::Halt,
    limits,
    raft::{Member, NodeId, Types, Vote, wire},
    storage::{Checkpoint, State},
};

type Appended = Result<AppendResult<Types>, RPCError<Types>>;

#[derive(Clone)]
pub struct Network {
    pub directory: Arc<Directory>,
    pub clock: Arc<Clock>,
    pub pacing: Arc<Pacing>,
    pub space: Arc<Space>,
    pub state: Arc<State>,
    pub halt: Halt,
    /// Held for reading while a snapshot travels, since its recipient will need the log after it.
    pub purging: Arc<RwLock<()>>,
}

pub struct Connection {
    network: Network,
    peer: Peer,
    lane: Lane,
    /// Kept open from one heartbeat to the next, since each read waits for one.
    heartbeats: parking_lot::Mutex<Option<Heartbeats>>,
}

type Heartbeats = (mpsc::Sender<wire::AppendRequest>, Streaming<wire::AppendResponse>);

impl Network {
    fn connection(&self, id: NodeId, member: &Member, lane: Lane) -> Connection {
        self.directory.learn(&member.name, &member.address);
        let peer = Peer { id, name: member.name.clone() };
        Connection { network: self.clone(), peer, lane, heartbeats: Default::default() }
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Connection;

    async fn new_client(&mut self, id: NodeId, member: &Member) -> Connection {
        self.connection(id, member, Lane::Bulk)
    }

    async fn new_heartbeat_client(&mut self, id: NodeId, member: &Member) -> Connection {
        self.connection(id, member, Lane::Control)
    }
}

fn unreachable(status: Status) -> Unreachable<Types> {
    Unreachable::new(&status)
}

/// Runs a small call under its time limit.
async fn briefly<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T, RPCError<Types>> {
    let result = timeout(limits::PEER_CALL, call).await;
    Ok(result
        .unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer")))
        .map_err(unreachable)?)
}

impl Connection {
    fn client(&self, lane: Lane) -> Result<super::directory::Client, Status> {
        self.network.directory.client(&self.peer, lane)
    }

    /// The stream is kept only after a whole exchange, so no answer is ever taken for a later one's.
    async fn heartbeat(&self, request: wire::AppendRequest) -> Result<AppendResult<Types>, Status> {
        let open = self.heartbeats.lock().take();
        let (requests, mut responses) = match open {
            Some(open) => open,
            None => {
                let (sender, requests) = mpsc::channel(1);
                let opened =
                    self.client(Lane::Control)?.heartbeat(ReceiverStream::new(requests)).await?;
                (sender, opened.into_inner())
            }
        };
        let closed = || Status::unavailable("the stream closed");
        requests.send(request).await.map_err(|_| closed())?;
        let response = responses.message().await?.ok_or_else(closed)?;
        *self.heartbeats.lock() = Some((requests, responses));
        self.network.clock.note(self.peer.id, response.clock_ms);
        self.network.space.note(self.peer.id, response.short_of_space);
        self.network.pacing.note_subscribers(self.peer.id, response.has_subscribers);
        Ok(response.into())
    }

    async fn ask_for_vote(
        &self,
        request: wire::VoteRequest,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        briefly(async {
            let response = self.client(Lane::Control)?.request_vote(request).await?.into_inner();
            self.network.clock.note(self.peer.id, response.clock_ms);
            Ok(response.try_into()?)
        })
        .await
    }

    async fn send_snapshot(&self, vote: Vote, checkpoint: Checkpoint) -> Result<Vote, Status> {
        let mut client = self.client(Lane::Snapshot)?;
        // Fails at once for a peer that is down, before the log is held back for it.
        if client.probe(wire::Empty {}).await?.into_inner().node_id != self.peer.id {
            return Err(Status::not_found("another node has taken its name"));
        }
        let _in_transit = self.network.purging.read().await;
        tracing::info!(to = self.peer.name, "sending a snapshot");
        let (mut chunks, halt) =
            (checkpoint.chunks(&self.network.state), self.network.halt.clone());
        let (progress, mut progressed) = watch::channel(());
        let report = progress.clone();
        let messages = async_stream::stream! {
            while let Some(chunk) = chunks.next().await {
                report.send_replace(());
                match chunk {
                    Ok(pairs) => yield wire::SnapshotChunk { pairs: pairs.encode_to_vec().into(), leader_vote: None },
                    Err(fault) => return halt.now(fault),
                }
            }
            yield wire::SnapshotChunk { pairs: Default::default(), leader_vote: Some(vote.into()) };
        };
        // tonic would go on sending after this call is dropped.
        let dropped = CancellationToken::new();
        let messages = messages.take_until(dropped.clone().cancelled_owned());
        let _on_drop = dropped.drop_guard();
        let stalled = async {
            let _outlives_the_stream = progress;
            while timeout(limits::SNAPSHOT_STALL, progressed.changed()).await.is_ok() {}
        };
        tokio::select! {
            installed = client.install_snapshot(messages) => Ok(installed?.into_inner().into()),
            () = stalled => Err(Status::deadline_exceeded("it takes no more of the snapshot")),
        }
    }
}

impl NetStreamAppend<Types> for Connection {
    fn stream_append<'s, S>(
        &'s mut self,
        input: S,
        _: RPCOption,
    ) -> BoxFuture<'s, Result<BoxStream<'s, Appended>, RPCError<Types>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        let this = &*self;
        Box::pin(async move {
            if matches!(this.lane, Lane::Control) {
                return Ok(input.then(move |it| briefly(this.heartbeat(it.into()))).boxed());
            }
            let (pacing, id) = (this.network.pacing.clone(), this.peer.id);
            let place = pacing.enter(id);
            let requests = pacing.pace(id, input).map(wire::AppendRequest::from);
            // From here on, the connection's keep-alive is what notices a dead peer.
            let responses = async { this.client(Lane::Bulk)?.append(requests).await };
            let responses = responses.await.map_err(unreachable)?.into_inner();
            let note = move |response: Result<wire::AppendResponse, Status>| {
                let response = response.map_err(unreachable)?;
                place.note_matched(response.matched.map(Into::into));
                Ok(response.into())
            };
            Ok(responses.map(note).boxed())
        })
    }
}

impl NetVote<Types> for Connection {
    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_for_vote(request.into()).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.ask_for_vote(wire::VoteRequest { pre_vote: true, ..request.into() }).await
    }
}

impl NetTransferLeader<Types> for Connection {
    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        let request = wire::TransferRequest {
            from: Some((*request.from_leader()).into()),
            to: *request.to_node_id(),
            last: request.last_log_id().copied().map(Into::into),
        };
        briefly(async { self.client(Lane::Control)?.transfer_leader(request).await }).await?;
        Ok(Ok(()))
    }
}

impl NetSnapshot<Types> for Connection {
    type SnapshotData = Checkpoint;

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: SnapshotOf<Types, Checkpoint>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        tokio::select! {
            sent = self.send_snapshot(vote, snapshot.snapshot) => {
                Ok(SnapshotResponse::new(sent.map_err(unreachable)?))
            }
            closed = cancel => Err(closed.into()),
        }
    }
}

impl NetBackoff<Types> for Connection {
    fn backoff(&self) -> Option<Backoff> {
        None
    }
}
