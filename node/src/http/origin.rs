//! Keeping out the pages of other sites. They have no token, so this is a second lock.

use std::net::IpAddr;

use axum::{extract::Request, http::Uri, middleware::Next, response::Response};
use blackboard_proto::Code;

use super::refusal::Refusal;

pub async fn guard(request: Request, next: Next) -> Result<Response, Refusal> {
    if is_foreign(&request) {
        return Err(Refusal::new(
            Code::Denied,
            "a page of another origin may not call a node; call it from a server",
        ));
    }
    Ok(next.run(request).await)
}

fn is_foreign(request: &Request) -> bool {
    let text = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
    let host = request.uri().authority().map(|it| it.as_str()).or(text("host"));
    text("origin").is_some_and(|it| !is_own(it, host))
        || text("sec-fetch-site").is_some_and(|it| !matches!(it, "same-origin" | "none"))
}

/// Without TLS a name proves nothing, since its owner can point it at this node.
fn is_own(origin: &str, host: Option<&str>) -> bool {
    let Ok(origin) = origin.parse::<Uri>() else { return false };
    let name = origin.host().unwrap_or_default();
    let is_fixed = name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    origin.authority().zip(host).is_some_and(|(authority, host)| authority == host)
        && origin.scheme_str().is_some_and(|it| it == "https" || it == "http" && is_fixed)
}
