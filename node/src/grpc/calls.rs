//! The gRPC methods. The unary ones all come from the table of operations.

use std::sync::Arc;

use blackboard_proto::{
    self as proto, Call, Cursor, PollRequest, PollResponse, Reply, StatusRequest, StatusResponse,
    Typed, limits::POLL_WAIT_MS,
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
    fn pages(&self, request: Request<Cursor>) -> Items<PollResponse> {
        let (service, caller) = (self.0.clone(), caller(&request));
        let max_bytes = limits::STREAMED_PAGE_BYTES;
        let mut poll = PollRequest { cursor: Some(request.into_inner()), wait_ms: 0, max_bytes };
        Box::pin(async_stream::try_stream! {
            loop {
                let page = PollRequest::response(service.call(&caller, poll.into()).await?)?;
                poll = PollRequest { cursor: page.cursor.clone(), wait_ms: POLL_WAIT_MS, max_bytes };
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

            async fn subscribe(&self, request: Request<Cursor>) -> Answer<Items<PollResponse>> {
                Ok(Response::new(self.pages(request)))
            }

            async fn session(&self, request: Request<Streaming<Call>>) -> Answer<Items<Reply>> {
                self.0.check_serving()?;
                let replies = session::replies(self.0.clone(), caller(&request), request.into_inner());
                Ok(Response::new(Box::pin(replies)))
            }
        }
    };
}

proto::with_operations!(implement);
