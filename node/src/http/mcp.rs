//! `POST /mcp`. Each request brings all that its tools need, so any node can take the next one.

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use blackboard_client::{Client, Transport};
use blackboard_json::from_json::{MOST_VALUES, too_many_values};
use blackboard_mcp::{Board, Setting};
use blackboard_proto::{Code, Error, Operation, Outcome, json};
use futures::future::BoxFuture;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::{Visit, refusal::Refusal};
use crate::limits;

/// What the names of a host's headers start with.
pub const HEADERS: &str = "blackboard-";

pub async fn serve(visit: Visit, request: Request) -> Result<Response, Refusal> {
    let (visit, (head, body)) = (Arc::new(visit), request.into_parts());
    let setting = Setting { caller: visit.caller.id().to_string(), ..setting(&head.headers)? };
    let (body, _room) = visit.receive(body).await?;
    if json::count_values(&body) > MOST_VALUES {
        return Err(too_many_values().into());
    }
    let board = Board::new(&Client::over(visit.clone()), setting);
    // The guard has seen to the origin, and a node cannot know all of its names.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::JSON_BODY_BYTES);
    let server = StreamableHttpService::new(
        move || Ok(board.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let (head, body) =
        server.handle(Request::from_parts(head, Body::from(body))).await.into_parts();
    if head.headers.get(header::CONTENT_TYPE).is_none_or(|it| it != "application/json") {
        return Ok(Response::from_parts(head, Body::new(body)));
    }
    let text = to_bytes(Body::new(body), usize::MAX).await.expect("it is in memory");
    Ok((head.status, visit.answer(text, true)?).into_response())
}

/// A mistyped header is refused, since it may have been meant as a guard.
fn setting(headers: &HeaderMap) -> Result<Setting, Error> {
    let mut setting = Setting::default();
    for (name, value) in headers {
        let Some(field) = name.as_str().strip_prefix(HEADERS) else { continue };
        let unfit = |advice| Error::new(Code::Invalid, format!("the header {name} {advice}"));
        let text = str::from_utf8(value.as_bytes()).ok().filter(|it| !it.is_empty());
        let text = text.ok_or_else(|| unfit("is empty or not UTF-8; mend it, or leave it out"))?;
        let is_repeated = match field {
            "case" => setting.case_id.replace(text.into()).is_some(),
            "conversation" => setting.conversation.replace(text.into()).is_some(),
            "cursor" => setting.cursor.replace(text.into()).is_some(),
            "claim" => setting.claim.replace(text.parse()?).is_some(),
            "deployment" => {
                let number = text.parse().map_err(|_| unfit("should be a number"))?;
                setting.deployment.replace(number).is_some()
            }
            _ => {
                return Err(unfit(
                    "is unknown; use Blackboard-Case, -Conversation, -Cursor, -Claim or -Deployment",
                ));
            }
        };
        if is_repeated {
            return Err(unfit("is given twice"));
        }
    }
    Ok(setting)
}

impl Transport for Visit {
    fn call(&self, operation: Operation) -> BoxFuture<'_, Outcome> {
        Box::pin(self.service.call(&self.caller, operation))
    }
}
