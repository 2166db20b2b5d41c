//! The token check, which runs before any message is read.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header::AUTHORIZATION},
    middleware::Next,
    response::Response,
};
use blackboard_machine::Caller;
use blackboard_proto::{Code, Error, Token, limits::MESSAGE_BYTES};
use tonic::Status;

use crate::service::Service;

pub async fn guard(
    State(service): State<Arc<Service>>,
    mut request: Request,
    next: Next,
) -> Response {
    let token = bearer_token(request.headers());
    match async { service.authenticate(&token?).await }.await {
        Ok(caller) => request.extensions_mut().insert(Arc::new(caller)),
        Err(error) => return Status::from(error).into_http(),
    };
    let response = next.run(request).await;
    match response.extensions().get::<Status>().and_then(undecodable) {
        Some(error) => Status::from(error).into_http(),
        None => response,
    }
}

/// The caller that [`guard`] let in.
pub fn caller<T>(request: &tonic::Request<T>) -> Arc<Caller> {
    request.extensions().get().cloned().expect("every call passes the guard")
}

/// Our own error for a message that tonic could not read. No handler uses either status.
pub fn undecodable(status: &Status) -> Option<Error> {
    match status.code() {
        tonic::Code::OutOfRange => {
            let message =
                format!("a message is over {MESSAGE_BYTES} bytes, or has too many parts; split it");
            Some(Error::new(Code::TooLarge, message))
        }
        tonic::Code::Internal => Some(Error::new(Code::Invalid, status.message())),
        _ => None,
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Result<Token, Error> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match header.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.parse(),
        _ => {
            Err(Error::new(Code::Unauthenticated, "send a token, as `authorization: Bearer TOKEN`"))
        }
    }
}
