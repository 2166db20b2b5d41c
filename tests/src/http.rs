//! A plain HTTP/1.1 client, as a script in another language would have.

use anyhow::{Context, Result};
use blackboard_client::Token;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::Value;

/// Clones share their connections, which are kept open.
#[derive(Clone)]
pub struct Http {
    client: Client<HttpConnector, Full<Bytes>>,
    url: String,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A stream of server-sent events.
pub struct Events {
    body: Incoming,
    text: String,
}

impl Http {
    pub fn new(url: impl Into<String>) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new()).build(connector);
        Self { client, url: url.into(), headers: HeaderMap::new() }
    }

    pub fn with_token(&self, token: &Token) -> Self {
        self.with("authorization", &format!("Bearer {}", token.reveal()))
    }

    /// With a header on each request.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut this = self.clone();
        let value = HeaderValue::from_bytes(value.as_bytes()).expect("it has no line break");
        this.headers.insert(HeaderName::from_static(name), value);
        this
    }

    pub async fn post(&self, path: &str, body: impl Into<Bytes>) -> Result<Reply> {
        self.send("POST", path, body).await
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<Reply> {
        let (head, body) = self.open(method, path, body.into()).await?.into_parts();
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.collect().await?.to_bytes(),
        })
    }

    pub async fn events(&self, path: &str) -> Result<Events> {
        let response = self.open("GET", path, Bytes::new()).await?;
        anyhow::ensure!(response.status() == 200, "{response:?}");
        Ok(Events { body: response.into_body(), text: String::new() })
    }

    async fn open(&self, method: &str, path: &str, body: Bytes) -> Result<Response<Incoming>> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let mut request = request.body(Full::new(body))?;
        request.headers_mut().clone_from(&self.headers);
        Ok(self.client.request(request).await?)
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{self:?} is not JSON"))
    }
}

impl Events {
    /// The next event that has data, with its ID if it has one.
    pub async fn next(&mut self) -> Result<(Option<String>, Value)> {
        loop {
            while let Some(end) = self.text.find("\n\n") {
                let event: String = self.text.drain(..end + 2).collect();
                let field = |name| event.lines().find_map(|it| it.strip_prefix(name));
                if let Some(data) = field("data: ") {
                    return Ok((field("id: ").map(String::from), serde_json::from_str(data)?));
                }
            }
            let frame = self.body.frame().await.context("the stream ended")??;
            self.text += str::from_utf8(&frame.into_data().unwrap_or_default())?;
        }
    }
}
