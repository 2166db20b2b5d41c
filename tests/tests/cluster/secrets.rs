//! Nothing works without a secret, and no secret is left lying about.

use blackboard_client::Token;
use blackboard_harness::{Plan, eventually, remains::files_holding};

use crate::fixture::*;

#[tokio::test]
async fn no_token_reaches_the_most_detailed_log_or_the_disk() {
    let mut cluster = Plan::default().prepare().await.unwrap();
    for node in &mut cluster.nodes {
        node.command.env("RUST_LOG", "trace");
    }
    cluster.start().await.unwrap();
    let (token, wrong) = (cluster.token("researcher").await.unwrap(), Token::from_random([9; 24]));
    for node in 0..3 {
        fill(&cluster.client_of(node, &token).case("needle"), [node as u64 + 1]).await;
        cluster.client_of(node, &wrong).case("A").read(0).await.unwrap_err();
    }
    cluster.nodes.iter_mut().for_each(|node| node.kill());
    assert!(cluster.nodes[0].log().contains("TRACE"));
    assert!(
        !files_holding(cluster.folder(), "needle").is_empty(),
        "the search finds nothing at all"
    );
    for secret in [token.reveal(), wrong.reveal(), cluster.admin_token.reveal(), &cluster.secret] {
        assert_eq!(files_holding(cluster.folder(), secret), [""; 0]);
    }
}

#[tokio::test]
async fn a_peer_with_the_wrong_secret_is_told_so_and_gets_nothing() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    fill(&client.case("needle"), [1]).await;
    let operator = cluster.client_of(0, &cluster.admin_token);
    let node = &mut cluster.nodes[2];
    node.wipe().unwrap();
    node.command.env("BLACKBOARD_NODE_CLUSTER_SECRET", "x".repeat(32));
    node.start().unwrap();
    let told = || async { node.log().contains("wrong cluster secret").then_some(()) };
    eventually("the refusal", told).await.unwrap();
    fill(&client.case("needle"), [2]).await;
    assert!(!node.is_ready().await);
    let problems = operator.status().await.unwrap().problems.join("\n");
    assert!(problems.contains("node3 does not answer (wrong cluster secret"), "{problems}");
    node.kill();
    assert_eq!(files_holding(&node.folder, "needle"), [""; 0]);
}
