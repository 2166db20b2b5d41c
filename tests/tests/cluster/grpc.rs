//! The schema as a generated client in any language meets it.

use blackboard_client::{
    Code, Error, Observation,
    proto::{WriteRequest, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Node, Plan};
use tonic::Status;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest,
};

use crate::fixture::*;

fn codes(status: Status) -> (tonic::Code, Code) {
    (status.code(), Error::from_status(&status).unwrap().code())
}

#[tokio::test]
async fn unary_calls_and_subscribe_work_on_a_follower() {
    let (cluster, token, _) = start(Plan::default()).await;
    let follower = &cluster.nodes[cluster.follower().await.unwrap()];
    let mut stub = BlackboardClient::new(connect(follower).await);
    let mut pages = stub.subscribe(with(&token, from_start("A"))).await.unwrap().into_inner();
    assert_eq!(pages.message().await.unwrap().unwrap().entries, []);
    let receipt = stub.write(with(&token, write(0, "1", note(1)))).await.unwrap().into_inner();
    assert_eq!(receipt.revision, 1);
    let read = read("A");
    let page = stub.read(with(&token, read)).await.unwrap().into_inner();
    assert_eq!(revisions(&page.entries), [1]);
    assert_eq!(pages.message().await.unwrap().unwrap().entries, page.entries);

    let status = stub.write(with(&token, write(0, "2", note(2)))).await.unwrap_err();
    assert_eq!(Error::from_status(&status).unwrap().missed.unwrap().entries, page.entries);
    assert_eq!(codes(status), (tonic::Code::Aborted, Code::Stale));
}

#[tokio::test]
async fn the_node_itself_refuses_what_the_client_crate_would_not_send() {
    let (cluster, token, _) = start(alone()).await;
    let mut stub = BlackboardClient::new(connect(&cluster.nodes[0]).await);
    let anonymous = stub.write(write(0, "1", note(1))).await.unwrap_err();
    assert_eq!(codes(anonymous), (tonic::Code::Unauthenticated, Code::Unauthenticated));
    let result = |json: String| write(0, "1", Observation { result_json: json, ..note(1) });
    for (request, expected) in [
        (result("{oops".into()), Code::Invalid),
        (result("[".repeat(65) + &"]".repeat(65)), Code::TooLarge),
        (result("1".repeat(5 << 20)), Code::TooLarge),
        (WriteRequest { case_id: String::new(), ..result("1".into()) }, Code::Invalid),
        (WriteRequest { expected_revision: None, ..result("1".into()) }, Code::Invalid),
        (WriteRequest { changes: Vec::new(), ..result("1".into()) }, Code::Invalid),
    ] {
        let status = stub.write(with(&token, request)).await.unwrap_err();
        assert_eq!(codes(status), (tonic::Code::InvalidArgument, expected));
    }
    assert_eq!(agreed_entries(&cluster, &token).await, []);
}

#[tokio::test]
async fn health_follows_the_quorum() {
    let (mut cluster, ..) = start(Plan::default()).await;
    let mut health = HealthClient::new(connect(&cluster.nodes[0]).await);
    let mut changes = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(changes.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    cluster.nodes[1..].iter_mut().for_each(Node::kill);
    while changes.message().await.unwrap().unwrap().status() == ServingStatus::Serving {}
    assert_eq!(cluster.nodes[0].get("/readyz").await.unwrap().0, 503);
    assert_eq!(cluster.nodes[0].get("/healthz").await.unwrap().0, 200);
}

#[tokio::test]
async fn reflection_describes_the_service() {
    let (cluster, ..) = start(alone()).await;
    let symbol = MessageRequest::FileContainingSymbol("blackboard.v1.Blackboard".into());
    let request = ServerReflectionRequest { message_request: Some(symbol), ..Default::default() };
    let mut reflection = ServerReflectionClient::new(connect(&cluster.nodes[0]).await);
    let answers = reflection.server_reflection_info(futures::stream::iter([request])).await;
    let answer = answers.unwrap().into_inner().message().await.unwrap().unwrap();
    let encoded = prost::Message::encode_to_vec(&answer);
    assert!(String::from_utf8_lossy(&encoded).contains("ListCases"));
}
