//! The console's files, which are in the program. They hold no data: the page gets that from `/v1`.

use axum::{Router, http::header, routing::get};

/// Only the node's own files run, no text can become markup, and no other page can frame this one.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($kind:literal: [$($name:literal),*]),*) => {
        &[$($((concat!("/console/", $name), $kind, include_str!(concat!("../../console/", $name))),)*)*]
    };
}

/// Each one's path, type and text. The first is the page.
const FILES: &[(&str, &str, &str)] = files! {
    "text/html; charset=utf-8": ["index.html"],
    "text/css": ["style.css"],
    "image/svg+xml": ["icon.svg"],
    "text/javascript": [
        "agents.js", "api.js", "artifacts.js", "attention.js", "case.js", "cases.js",
        "cluster.js", "connections.js", "dom.js", "entries.js", "findings.js", "graph.js",
        "history.js", "live.js", "main.js", "messages.js", "overview.js", "parts.js", "payloads.js",
        "routes.js", "search.js", "session.js", "tasks.js", "timeline.js", "words.js"
    ]
};

pub fn routes() -> Router {
    let page = ("/", FILES[0].1, FILES[0].2);
    FILES[1..].iter().copied().chain([page]).fold(Router::new(), |routes, (path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        routes.route(path, get(async move || (headers, text)))
    })
}
