//! `POST /v1/NAME`, for each RPC of the schema.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Query, RawQuery, rejection::QueryRejection},
    http::header,
    response::{IntoResponse, Response},
    routing::post,
};
use blackboard_json::{from_json, operations, spelling, to_json};
use blackboard_proto::{
    BackUpRequest, ChangeMemberResponse, Code, CompareReplicasRequest, Error, StatusRequest,
};
use futures::TryStreamExt;
use prost::Message;
use prost_reflect::{MessageDescriptor, MethodDescriptor};
use serde::Deserialize;

use super::{Visit, refusal::Refusal};
use crate::service::Service;

const COMPLAINT: &str = "the body is not a valid request";

pub fn routes() -> Router<Arc<Service>> {
    let mut routes = Router::new().route("/v1/restore", post(restore));
    for (name, method) in spelling::methods() {
        if !method.is_client_streaming() && name != "subscribe" {
            let (path, name) = (format!("/v1/{name}"), Arc::<str>::from(name));
            let handler =
                async move |visit, query, body| call(visit, (&name, method), query, body).await;
            routes = routes.route(&path, post(handler));
        }
    }
    routes
}

async fn call(
    visit: Visit,
    (name, method): (&str, MethodDescriptor),
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Refusal> {
    if query.is_some_and(|it| !it.is_empty()) {
        return Err(Refusal::new(Code::Invalid, "this takes no query; put each field in the body"));
    }
    let (Visit { service, caller }, input) = (&visit, method.input());
    let (body, room) = visit.receive(body).await?;
    let answer = match name {
        "status" => {
            let StatusRequest {} = decode(input, &body)?;
            service.status(caller).await?.encode_to_vec()
        }
        "change_member" => {
            let changed = Box::pin(service.change_member(caller, decode(input, &body)?)).await?;
            ChangeMemberResponse { changed }.encode_to_vec()
        }
        "compare_replicas" => {
            let CompareReplicasRequest {} = decode(input, &body)?;
            Box::pin(service.compare_replicas(caller)).await?.encode_to_vec()
        }
        "back_up" => {
            let BackUpRequest { without_quorum } = decode(input, &body)?;
            let chunks =
                Box::pin(service.back_up(caller, without_quorum)).await?.map_ok(|it| it.data);
            let kind = [(header::CONTENT_TYPE, "application/octet-stream")];
            return Ok((kind, Body::from_stream(chunks)).into_response());
        }
        _ => {
            let operation = operations::request(COMPLAINT, name, &body)?;
            drop((body, room));
            let writes = operation.writes();
            let text = operations::answer(&service.call(caller, operation).await?);
            return visit.answer(text.into(), writes);
        }
    };
    visit.answer(to_json::encode(method.output(), &answer).into(), false)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Checksum {
    sha256: String,
}

async fn restore(
    visit: Visit,
    query: Result<Query<Checksum>, QueryRejection>,
    body: Body,
) -> Result<Response, Refusal> {
    let advice = "give the backup's last 32 bytes in hexadecimal, as ?sha256=";
    let sha256 = query.ok().and_then(|it| hex::decode(&it.sha256).ok());
    let sha256 = sha256.ok_or_else(|| Error::new(Code::Invalid, advice))?;
    let broken = |_| Error::new(Code::Unavailable, "the backup broke off; send it again");
    let bytes = body.into_data_stream().map_ok(Vec::from).map_err(broken);
    let restored = visit.service.restore(&visit.caller, &sha256, bytes).await?;
    let text = to_json::encode(spelling::message("RestoreResponse"), &restored.encode_to_vec());
    visit.answer(text.into(), true)
}

fn decode<R: Message + Default>(input: MessageDescriptor, body: &[u8]) -> Result<R, Error> {
    from_json::decode(COMPLAINT, input, body)
}
