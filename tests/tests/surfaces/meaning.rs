//! Search by meaning, against an endpoint that knows one pair of synonyms and can hang.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::{Router, extract::State, http::HeaderMap, routing::post};
use blackboard_client::{Client, Limits};
use blackboard_harness::{Plan, eventually};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{
    Board,
    search::{places, save},
};

const KEY: &str = "the-endpoints-key";

#[derive(Default)]
struct Endpoint {
    inputs: Mutex<Vec<String>>,
    hangs: AtomicBool,
}

async fn embed(State(it): State<Arc<Endpoint>>, headers: HeaderMap, body: String) -> String {
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    eventually("the end of the hang", || async { (!it.hangs.load(Relaxed)).then_some(()) })
        .await
        .unwrap();
    let request: Value = serde_json::from_str(&body).unwrap();
    let inputs: Vec<String> = serde_json::from_value(request["input"].clone()).unwrap();
    it.inputs.lock().unwrap().extend(inputs.clone());
    let embedding = |(index, text): (usize, &String)| {
        let drives = text.contains("automobile") || text.contains("lorry");
        json!({"index": index, "embedding": if drives { [1.0, 0.1] } else { [0.1, 1.0] }})
    };
    json!({"data": inputs.iter().enumerate().map(embedding).collect_vec()}).to_string()
}

async fn best_by_meaning(client: &Client, query: &str) -> String {
    let whole = || async {
        client.search(query).await.ok().filter(|it| !it.words_only && it.note.is_empty())
    };
    places(eventually("the embeddings", whole).await.unwrap()).remove(0)
}

#[tokio::test]
async fn meaning_needs_consent_and_a_hung_endpoint_costs_only_meaning() {
    let (endpoint, port) =
        (Arc::new(Endpoint::default()), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/v1/embeddings", port.local_addr().unwrap());
    let routes = Router::new().route("/v1/embeddings", post(embed)).with_state(endpoint.clone());
    tokio::spawn(axum::serve(port, routes).into_future());
    let mut cluster = Plan { nodes: 1, ..Plan::default() }.prepare().await.unwrap();
    let flags = ["--embeddings-url", &url, "--embeddings-model", "m", "--embeddings-key", KEY];
    cluster.nodes[0].command.args(flags);
    cluster.start().await.unwrap();
    let board = Board { token: cluster.token("ann").await.unwrap(), cluster };
    let ann = board.client();
    save(&ann, "A", "x", "the automobile broke down").await;
    save(&ann, "B", "x", "soup for lunch").await;

    let unasked = ann.search("lorry").await.unwrap();
    assert!(
        unasked.words_only && unasked.hits.is_empty() && endpoint.inputs.lock().unwrap().is_empty()
    );
    board
        .cluster
        .set_limits(Limits { search_by_meaning: Some(true), ..Default::default() })
        .await
        .unwrap();
    assert_eq!(best_by_meaning(&ann, "lorry").await, "A#1");

    endpoint.hangs.store(true, Relaxed);
    save(&ann, "C", "x", "a lorry").await;
    let hung = ann.search("lorry").await.unwrap();
    assert!(hung.words_only && hung.note.contains("embeddings endpoint"), "{hung:?}");
    assert_eq!(places(hung), ["C#1"]);
    endpoint.hangs.store(false, Relaxed);
    assert_eq!(best_by_meaning(&ann, "lorry").await, "C#1");
    assert!(!board.cluster.nodes[0].log().contains(KEY));
}
