//! The gRPC methods. The unary ones all come from the table of operations.

use std::sync::Arc;

use blackboard_proto::{
    self as proto, BackUpRequest, Call, Code, Error, PollResponse, Reply, RestoreChunk,
    RestoreResponse, StatusRequest, StatusResponse, SubscribeRequest, Typed, limits::POLL_WAIT_MS,
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tonic::{Request, Response, Status, Streaming};

use super::{authentication::caller, blackboard_server::Blackboard, session};
use crate::service::Service;

type Answer<T> = Result<Response<T>, Status>;
type Items<T> = BoxStream<'static, Result<T, Status>>;

pub struct Calls(pub Arc<Service>);

impl Calls {
    async fn unary<R: Typed>(&self, request: Request<R>) -> Answer<R::Response> {
        let answer = self.0.call(&caller(&request), request.into_inner().into()).await?;
        Ok(Response::new(R::response(answer)?))
    }

    async fn load_backup(
        &self,
        request: Request<Streaming<RestoreChunk>>,
    ) -> Answer<RestoreResponse> {
        let (caller, mut chunks) = (caller(&request), request.into_inner());
        let RestoreChunk { data, sha256 } = chunks.message().await?.unwrap_or_default();
        let broken = |status: Status| Error::new(Code::Unavailable, status.message());
        let bytes = stream::iter([Ok(data)]).chain(chunks.map_ok(|it| it.data).map_err(broken));
        Ok(Response::new(self.0.restore(&caller, &sha256, bytes).await?))
    }

    fn pages(&self, request: Request<SubscribeRequest>) -> Items<PollResponse> {
        self.0.subscribe(&caller(&request), request.into_inner(), POLL_WAIT_MS).err_into().boxed()
    }
}

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        #[tonic::async_trait]
        impl Blackboard for Calls {
            type SubscribeStream = Items<PollResponse>;
            type BackUpStream = Items<proto::BackupChunk>;
            type SessionStream = Items<Reply>;

            $(async fn $name(&self, request: Request<proto::$request>) -> Answer<proto::$response> {
                self.unary(request).await
            })*

            async fn status(&self, request: Request<StatusRequest>) -> Answer<StatusResponse> {
                Ok(Response::new(self.0.status(&caller(&request)).await?))
            }

            async fn change_member(
                &self,
                request: Request<proto::ChangeMemberRequest>,
            ) -> Answer<proto::ChangeMemberResponse> {
                let changed = self.0.change_member(&caller(&request), request.into_inner()).await?;
                Ok(Response::new(proto::ChangeMemberResponse { changed }))
            }

            async fn compare_replicas(
                &self,
                request: Request<proto::CompareReplicasRequest>,
            ) -> Answer<proto::CompareReplicasResponse> {
                Ok(Response::new(self.0.compare_replicas(&caller(&request)).await?))
            }

            async fn back_up(&self, request: Request<BackUpRequest>) -> Answer<Self::BackUpStream> {
                let (caller, without_quorum) = (caller(&request), request.get_ref().without_quorum);
                Ok(Response::new(self.0.back_up(&caller, without_quorum).await?.err_into().boxed()))
            }

            async fn restore(&self, request: Request<Streaming<RestoreChunk>>) -> Answer<RestoreResponse> {
                self.load_backup(request).await
            }

            async fn subscribe(&self, request: Request<SubscribeRequest>) -> Answer<Items<PollResponse>> {
                Ok(Response::new(self.pages(request)))
            }

            async fn session(&self, request: Request<Streaming<Call>>) -> Answer<Items<Reply>> {
                let replies = session::open(self.0.clone(), caller(&request), request.into_inner())?;
                Ok(Response::new(Box::pin(replies)))
            }
        }
    };
}

proto::with_operations!(implement);
