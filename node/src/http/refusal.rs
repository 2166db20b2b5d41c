//! An error as an HTTP response.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use blackboard_json::{spelling, to_json};
use blackboard_proto::{Code, Error};
use prost::Message;

pub struct Refusal(pub Error);

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Error::new(code, message))
    }

    pub fn json(&self) -> String {
        to_json::encode(spelling::message("Error"), &self.0.encode_to_vec())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (status(self.0.code()), super::json(self.json())).into_response();
        response.headers_mut().extend(match self.0.code() {
            Code::Unauthenticated => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            Code::Overloaded | Code::Unavailable => Some((header::RETRY_AFTER, 1.into())),
            _ => None,
        });
        response
    }
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::Invalid => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Denied => StatusCode::FORBIDDEN,
        Code::NotFound | Code::EvidenceUnknown => StatusCode::NOT_FOUND,
        Code::Stale
        | Code::Conflict
        | Code::OperationConflict
        | Code::ClaimLost
        | Code::CaseFull
        | Code::BindingStale
        | Code::HistoryChanged => StatusCode::CONFLICT,
        Code::Expired => StatusCode::GONE,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Overloaded => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::OutcomeUnknown | Code::Unspecified => StatusCode::GATEWAY_TIMEOUT,
    }
}
