//! The operator's embeddings endpoint, which speaks OpenAI's protocol.

use std::time::Duration;

use anyhow::Context;
use blackboard_machine::Source;
use blackboard_search::{Document, Text, Vector};
use itertools::Itertools;
use reqwest::{Client, StatusCode, Url, redirect};
use serde::Deserialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::limits;

pub struct Endpoint {
    client: Client,
    url: Url,
    model: String,
    key: Option<String>,
}

enum Failure {
    /// It may be for one of the inputs, as when that has too many tokens.
    Refused(StatusCode),
    Other(String),
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub fn new(url: Url, model: String, key: Option<String>) -> anyhow::Result<Self> {
        // reqwest takes the process's provider, and nothing else here does.
        let _ = std::sync::Arc::unwrap_or_clone(crate::tls::provider()).install_default();
        let client = Client::builder().redirect(redirect::Policy::none()).build();
        Ok(Self {
            client: client.context("cannot set up the client for --embeddings-url")?,
            url,
            model,
            key,
        })
    }

    /// The same model behind another address gives the same vectors.
    pub fn digest(&self) -> u64 {
        xxh3_64(self.model.as_bytes())
    }

    pub async fn query(&self, text: &str) -> Result<Vector, String> {
        let mut vectors =
            self.embed(&[text.into()], limits::QUERY_EMBEDDING).await.map_err(Failure::cause)?;
        Ok(vectors.remove(0))
    }

    /// A text that the endpoint refuses is left to the words, so that it holds up no other.
    pub(super) async fn documents(&self, sources: Vec<Source>) -> Result<Vec<Document>, String> {
        let passages = |it: Source| {
            let text = Text::of(&it.entry, it.content);
            (it.entry, text.passages().into_iter().map(|it| text.passage(it)).collect_vec())
        };
        let entries = sources.into_iter().filter(|it| !it.is_replaced).map(passages).collect_vec();
        let (inputs, mut vectors) =
            (entries.iter().flat_map(|it| it.1.clone()).collect_vec(), Vec::new());
        for batch in inputs.chunks(limits::EMBEDDING_INPUTS) {
            match self.embed(batch, limits::EMBEDDING).await {
                Ok(all) => vectors.extend(all.into_iter().map(Some)),
                Err(Failure::Refused(_)) => vectors.extend(self.one_by_one(batch).await?),
                Err(failure) => return Err(failure.cause()),
            }
        }
        let mut vectors = vectors.into_iter();
        let document = |(entry, passages): (_, Vec<_>)| {
            let own = vectors.by_ref().take(passages.len()).collect_vec();
            // A stand-in for a refused passage keeps the others' numbers.
            let any = own.iter().flatten().next()?.clone();
            Document::of_meanings(
                &entry,
                &own.into_iter().map(|it| it.unwrap_or(any.clone())).collect_vec(),
            )
        };
        Ok(entries.into_iter().filter_map(document).collect())
    }

    async fn one_by_one(&self, inputs: &[String]) -> Result<Vec<Option<Vector>>, String> {
        // If it refuses this too, the fault is not the texts'.
        self.embed(&["hello".into()], limits::EMBEDDING).await.map_err(Failure::cause)?;
        let mut vectors = Vec::new();
        for input in inputs.chunks(1) {
            vectors.push(match self.embed(input, limits::EMBEDDING).await {
                Ok(mut one) => one.pop(),
                Err(Failure::Refused(_)) => None,
                Err(failure) => return Err(failure.cause()),
            });
        }
        Ok(vectors)
    }

    /// No failure quotes the address or the answer, which may hold a key or another tenant's text.
    async fn embed(&self, inputs: &[String], patience: Duration) -> Result<Vec<Vector>, Failure> {
        let failed = |error: reqwest::Error| {
            Failure::Other(match error {
                _ if error.is_timeout() => format!("took over {patience:?}"),
                _ if error.is_decode() => "gave no embeddings".into(),
                _ => "cannot be reached".into(),
            })
        };
        let request = self
            .client
            .post(self.url.clone())
            .timeout(patience)
            .json(&json!({"model": self.model, "input": inputs}));
        let response = self
            .key
            .iter()
            .fold(request, |request, key| request.bearer_auth(key))
            .send()
            .await
            .map_err(failed)?;
        match response.status().as_u16() {
            200 => {}
            400 | 413 | 422 | 500 => return Err(Failure::Refused(response.status())),
            _ => return Err(Failure::Other(format!("answered {}", response.status()))),
        }
        let embeddings = response
            .json::<Answer>()
            .await
            .map_err(failed)?
            .data
            .into_iter()
            .sorted_by_key(|it| it.index);
        let vectors: Option<Vec<_>> = embeddings.map(|it| Vector::new(&it.embedding)).collect();
        vectors
            .filter(|it| it.len() == inputs.len())
            .ok_or_else(|| Failure::Other("gave no embedding for each input".into()))
    }
}

impl Failure {
    fn cause(self) -> String {
        match self {
            Self::Refused(status) => format!("the embeddings endpoint answered {status}"),
            Self::Other(what) => format!("the embeddings endpoint {what}"),
        }
    }
}
