//! The client port's HTTP: `/v1/…` in JSON, `/mcp`, and the console. Like gRPC, it knows no rule.

mod calls;
mod console;
mod events;
mod mcp;
mod openapi;
mod origin;
mod refusal;

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    body::Body,
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
    middleware,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use blackboard_machine::Caller;
use blackboard_proto::Code;
use bytes::Bytes;
use futures::TryStreamExt;

use self::refusal::Refusal;
use crate::{
    grpc::bearer_token,
    limits,
    service::{Service, Slot},
};

pub fn routes(service: Arc<Service>) -> Router {
    static OPENAPI: LazyLock<String> = LazyLock::new(|| openapi::document().to_string());
    let unknown = || async {
        Refusal::new(Code::NotFound, "there is no such operation; /v1/openapi.json lists them")
    };
    let wrong_method = || async {
        let advice = "use POST, or for subscribe and openapi.json GET";
        (StatusCode::METHOD_NOT_ALLOWED, Refusal::new(Code::Invalid, advice))
    };
    calls::routes()
        .route("/v1/subscribe", get(events::subscribe))
        .route("/v1/openapi.json", get(|| async { json(OPENAPI.as_str()) }))
        .route("/v1/{*other}", any(unknown))
        .route("/mcp", post(mcp::serve))
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn(origin::guard))
        .with_state(service)
        .merge(console::routes())
}

/// A request whose token has passed. Its body is not read before that.
struct Visit {
    service: Arc<Service>,
    caller: Caller,
}

impl FromRequestParts<Arc<Service>> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(head: &mut Parts, service: &Arc<Service>) -> Result<Self, Refusal> {
        let caller = service.authenticate(&bearer_token(&head.headers)?).await?;
        if head.uri.path() != "/mcp"
            && head.headers.keys().any(|it| it.as_str().starts_with(mcp::HEADERS))
        {
            let message = "only /mcp takes Blackboard- headers; put the guard in the request";
            return Err(Refusal::new(Code::Invalid, message));
        }
        Ok(Self { service: service.clone(), caller })
    }
}

impl Visit {
    /// The whole body, and the room that it takes.
    async fn receive(&self, body: Body) -> Result<(Vec<u8>, Option<Slot>), Refusal> {
        let broken = |_| Refusal::new(Code::Invalid, "the body broke off; send it again");
        let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), None);
        while let Some(chunk) = chunks.try_next().await.map_err(broken)? {
            let size = bytes.len() + chunk.len();
            if size > limits::JSON_BODY_BYTES {
                let message =
                    format!("the body is over {} bytes; split it", limits::JSON_BODY_BYTES);
                return Err(Refusal::new(Code::TooLarge, message));
            }
            room.take();
            room = self.service.transit.arrive(&self.caller, size)?;
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }

    /// The call has run, so for a write a lack of room is no refusal.
    fn answer(&self, text: Bytes, writes: bool) -> Result<Response, Refusal> {
        let code = if writes { Code::OutcomeUnknown } else { Code::Overloaded };
        let no_room =
            || Refusal::new(code, "too many large answers are unread; send it again shortly");
        Ok(json(self.service.transit.leave(&self.caller, text).ok_or_else(no_room)?))
    }
}

fn json(text: impl Into<Body>) -> Response {
    let headers =
        [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, text.into()).into_response()
}
