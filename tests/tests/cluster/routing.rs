//! How the client finds a node that serves.

use std::time::Duration;

use blackboard_client::{Client, Code, StreamExt};
use blackboard_harness::{Flow, PATIENCE, Plan, Ports, Proxy, Signal, eventually};

use crate::fixture::*;

#[tokio::test]
async fn one_load_balanced_address_is_enough() {
    let (mut cluster, token, _) = start(Plan::default()).await;
    let backends = cluster.nodes.iter().map(|node| node.client_address).collect();
    let balancer = Proxy::start(backends).await.unwrap();
    let client = Client::new(&balancer.url(), token.reveal()).unwrap().with_deadline(PATIENCE);
    let case = client.case("A");
    let mut entries = case.subscribe(0);
    let (entries, ()) = tokio::join!(take(&mut entries, 4), async {
        fill(&case, [1]).await;
        for node in 0..3 {
            cluster.nodes[node].kill();
            fill(&case, [node as u64 + 2]).await;
            cluster.start().await.unwrap();
        }
    });
    assert_eq!(revisions(&entries), [1, 2, 3, 4]);
}

#[tokio::test]
async fn calls_and_subscriptions_leave_a_paused_leader() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let (leader, case) = (cluster.leader().await.unwrap(), client.case("A"));
    fill(&case, [1]).await;
    let mut entries = case.subscribe(1);
    let (entries, ()) = tokio::join!(take(&mut entries, 1), async {
        cluster.nodes[leader].signal(Signal::STOP);
        fill(&case, [2]).await;
    });
    assert_eq!(revisions(&entries), [2]);
}

#[tokio::test]
async fn a_subscriber_leaves_a_node_whose_packets_vanish() {
    let (cluster, token, client) = start(Plan::default()).await;
    let leader = cluster.leader().await.unwrap();
    let lossy = Proxy::start(vec![cluster.nodes[leader].client_address]).await.unwrap();
    let spare = Proxy::start(vec![cluster.nodes[(leader + 1) % 3].client_address]).await.unwrap();
    spare.set_requests(Flow::Blocked);
    let urls = format!("{},{}", lossy.url(), spare.url());
    let mut entries = Client::new(&urls, token.reveal()).unwrap().case("A").subscribe(0);
    let (entries, ()) = tokio::join!(take(&mut entries, 1), async {
        wait_for_polls(&cluster, leader, 1.0).await;
        lossy.set_replies(Flow::Blocked);
        spare.set_requests(Flow::Open);
        fill(&client.case("A"), [1]).await;
    });
    assert_eq!(revisions(&entries), [1]);
}

#[tokio::test]
async fn a_wrong_address_is_named_in_a_definite_error() {
    let ports = Ports::reserve().unwrap();
    let url = format!("http://127.0.0.1:{}", ports.first);
    let client = Client::new(&url, &format!("bb_{:032}", 0)).unwrap();
    let case = client.with_deadline(Duration::from_millis(200)).case("A");
    let error = publish(&case, 1).await.unwrap_err();
    assert_eq!(error.code(), Code::Unavailable);
    assert!(error.message.contains(&url), "{error}");
    assert_eq!(code(case.subscribe(0).next().await.unwrap()), Code::Unavailable);
}

#[tokio::test]
async fn a_node_without_a_quorum_serves_nothing_but_its_status() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    fill(&client.case("A"), [1]).await;
    let leader = cluster.leader().await.unwrap();
    cluster.nodes[(leader + 1) % 3].kill();
    cluster.nodes[(leader + 2) % 3].kill();
    let case = cluster.client_of(leader, &token).with_deadline(Duration::from_secs(1)).case("A");
    assert_eq!(code(case.read(0).await), Code::Unavailable);
    let status = cluster.administrator().status().await.unwrap();
    assert_eq!(status.members.iter().filter(|member| member.report.is_some()).count(), 1);
}

#[tokio::test]
async fn a_node_tells_its_status_before_the_cluster_has_formed() {
    let mut cluster = Plan::default().prepare().await.unwrap();
    cluster.nodes[0].start().unwrap();
    let status = eventually("a status", || async { cluster.administrator().status().await.ok() });
    assert_eq!(status.await.unwrap().leader, None);
}

#[test]
fn a_client_outlives_the_runtime_of_its_first_call() {
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (_cluster, _, client) = runtime().block_on(start(alone()));
    for revision in 1..=3 {
        runtime().block_on(fill(&client.case("A"), [revision]));
    }
}
