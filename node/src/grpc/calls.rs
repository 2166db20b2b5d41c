//! The gRPC methods. The unary ones all come from the table of operations.

use std::sync::Arc;

use blackboard_proto::{
    self as proto, Call, PollRequest, PollResponse, Reply, StatusRequest, StatusResponse,
    SubscribeRequest, Typed, limits::POLL_WAIT_MS,
};
use futures::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::{authentication::caller, blackboard_server::Blackboard, session};
use crate::{limits, service::Service};

type Answer<T> = Result<Response<T>, Status>;
type Items<T> = BoxStream<'static, Result<T, Status>>;

pub struct Calls(pub Arc<Service>);

impl Calls {
    async fn unary<R: Typed>(&self, request: Request<R>) -> Answer<R::Response> {
        let answer = self.0.call(&caller(&request), request.into_inner().into()).await?;
        Ok(Response::new(R::response(answer)?))
    }

    /// The first page comes at once, even if empty, to give the subscriber a cursor with a history.
    fn pages(&self, request: Request<SubscribeRequest>) -> Items<PollResponse> {
        let (service, id) = (self.0.clone(), caller(&request).id());
        let SubscribeRequest { cursor, conversation } = request.into_inner();
        let max_bytes = limits::STREAMED_PAGE_BYTES;
        let mut poll = PollRequest { cursor, wait_ms: 0, max_bytes, conversation };
        Box::pin(async_stream::try_stream! {
            loop {
                let answer = service.call(&service.look_up(id)?, poll.clone().into()).await?;
                let page = PollRequest::response(answer)?;
                (poll.cursor, poll.wait_ms) = (page.cursor.clone(), POLL_WAIT_MS);
                yield page;
            }
        })
    }
}

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        #[tonic::async_trait]
        impl Blackboard for Calls {
            type SubscribeStream = Items<PollResponse>;
            type SessionStream = Items<Reply>;

            $(async fn $name(&self, request: Request<proto::$request>) -> Answer<proto::$response> {
                self.unary(request).await
            })*

            async fn status(&self, request: Request<StatusRequest>) -> Answer<StatusResponse> {
                Ok(Response::new(self.0.status(&caller(&request)).await?))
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
