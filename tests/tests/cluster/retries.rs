//! The promises *Once* and *Honest outcomes*.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use blackboard_client::{
    Client, Code, Error, StreamExt, Transport,
    proto::{Operation, Outcome, PollResponse},
};
use blackboard_harness::{Flow, PATIENCE, Plan, Proxy, eventually};
use futures::future::BoxFuture;

use crate::fixture::*;

#[tokio::test]
async fn a_retry_after_a_lost_reply_and_another_append_gets_the_first_receipt() {
    let (cluster, token, _) = start(Plan::default()).await;
    let other = cluster.client(&cluster.token("writer").await.unwrap()).case("A");
    let proxy = Proxy::start(vec![cluster.nodes[0].client_address]).await.unwrap();
    let case = Client::new(&proxy.url(), token.reveal()).unwrap().with_deadline(PATIENCE).case("A");
    case.read(0).await.unwrap();
    proxy.set_replies(Flow::Blocked);
    let (receipt, ()) = tokio::join!(publish(&case, 1), async {
        eventually("the commit", || async { other.newest().await.unwrap() }).await.unwrap();
        fill(&other, [2]).await;
        proxy.sever();
        proxy.set_replies(Flow::Open);
    });
    assert_eq!(receipt.unwrap().revision, 1);
    assert_eq!(revisions(&other.read_all().await.unwrap()), [1, 2]);
}

#[tokio::test]
async fn a_lost_reply_is_an_unknown_outcome_and_never_a_refusal() {
    let (cluster, token, direct) = start(alone()).await;
    let proxy = Proxy::start(vec![cluster.nodes[0].client_address]).await.unwrap();
    let client = Client::new(&proxy.url(), token.reveal()).unwrap();
    client.case("A").read(0).await.unwrap();
    proxy.set_replies(Flow::Blocked);
    let error = publish(&client.with_deadline(Duration::from_millis(500)).case("A"), 1).await;
    assert_eq!(code(error), Code::OutcomeUnknown);
    let case = direct.case("A");
    eventually("the commit", || async { case.newest().await.unwrap() }).await.unwrap();
}

#[tokio::test]
async fn a_receipt_outlasts_traffic_a_snapshot_install_and_a_restart() {
    let (mut cluster, token, client) = start(snapshotting()).await;
    let behind = cluster.follower().await.unwrap();
    cluster.nodes[behind].kill();
    let receipt = publish(&client.case("A"), 1).await.unwrap();
    fill(&client.case("A"), 2..=5).await;
    purge_logs(&cluster, &client, &[(behind + 1) % 3, (behind + 2) % 3]).await;
    cluster.start().await.unwrap();
    assert!(cluster.nodes[behind].metric("blackboard_snapshots_installed_total").await > Some(0.0));
    cluster.nodes.iter_mut().for_each(|node| node.kill());
    cluster.start().await.unwrap();
    for node in 0..3 {
        let case = cluster.client_of(node, &token).case("A");
        assert_eq!(publish(&case, 1).await.unwrap(), receipt);
        // An agent that reads again before it retries expects another revision.
        assert_eq!(case.publish(5, "1", note(1)).await.unwrap(), receipt);
        assert_eq!(code(case.publish(5, "1", note(2)).await), Code::OperationConflict);
    }
    let entries = agreed_entries(&cluster, &token).await;
    assert_eq!(entries.iter().filter(|entry| entry.case_id == "A").count(), 5);
}

#[tokio::test]
async fn deciding_again_finds_the_write_of_a_crashed_host_that_lands_late() {
    let (_cluster, _, client) = start(alone()).await;
    let case = client.case("A");
    let decide = |_: &[_]| async { publish(&case, 1).await.map(|_| Some(note(99))) };
    assert_eq!(case.decide("1", decide).await.unwrap().unwrap().revision, 1);
    assert_eq!(revisions(&case.read_all().await.unwrap()), [1]);
}

/// Fails each call that would wait at once, as a connection does that has just broken. It refuses for
/// good after more calls than a client that pauses can make.
#[derive(Default)]
struct Broken(AtomicU32);

impl Transport for Broken {
    fn call(&self, operation: Operation) -> BoxFuture<'_, Outcome> {
        let outcome = match (self.0.fetch_add(1, Ordering::Relaxed), operation) {
            (_, Operation::Poll(it)) if it.wait_ms == 0 => {
                Ok(PollResponse { cursor: it.cursor, ..Default::default() }.into())
            }
            (..1000, _) => Err(Error::new(Code::Unavailable, "the connection closed")),
            _ => Err(Error::new(Code::Denied, "the client spins")),
        };
        Box::pin(async { outcome })
    }
}

#[tokio::test]
async fn waits_and_subscriptions_pause_between_calls_that_fail_at_once() {
    let client = Client::over(Arc::new(Broken::default())).without_retries();
    let moment = Duration::from_millis(200);
    assert_eq!(code(client.case("A").claim().wait(moment).await), Code::Unavailable);
    assert_eq!(code(client.follower("default").wait(moment).await), Code::Unavailable);
    assert!(tokio::time::timeout(moment, client.case("A").subscribe(0).next()).await.is_err());
}
