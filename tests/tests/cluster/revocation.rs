//! However a token ends, its open streams end with it, on every node.

use std::time::Duration;

use blackboard_client::{
    Code, Error, Grants, Member, StreamExt, Subscription, Token,
    proto::{Call, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Cluster, PATIENCE, Plan};
use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use tokio::time::timeout;
use tonic::Streaming;

use crate::fixture::*;

type Ending = BoxFuture<'static, Code>;

/// A subscription of the crate, a `Subscribe` call and an idle session, on each node.
async fn open_streams(cluster: &Cluster, token: &Token) -> Vec<Ending> {
    let mut endings = Vec::new();
    for (index, node) in cluster.nodes.iter().enumerate() {
        let mut stub = BlackboardClient::new(connect(node).await);
        endings
            .push(ending(stub.subscribe(with(token, from_start("A"))).await.unwrap().into_inner()));
        let session = stub.session(with(token, futures::stream::pending::<Call>())).await;
        endings.push(ending(session.unwrap().into_inner()));
        endings.push(last_word(cluster.client_of(index, token).case("A").subscribe(0)));
        wait_for_polls(cluster, index, 2.0).await;
    }
    endings
}

fn ending<T: Send + 'static>(mut stream: Streaming<T>) -> Ending {
    let until_refused = async move {
        loop {
            if let Err(status) = stream.next().await.unwrap() {
                return Error::from_status(&status).unwrap().code();
            }
        }
    };
    until_refused.boxed()
}

fn last_word(mut subscription: Subscription) -> Ending {
    tokio::spawn(async move { code(subscription.next().await.unwrap()) })
        .map(Result::unwrap)
        .boxed()
}

/// Well within the 30 seconds after which a poll would ask again by itself.
async fn codes(endings: Vec<Ending>) -> Vec<Code> {
    timeout(PATIENCE / 3, join_all(endings)).await.unwrap()
}

#[tokio::test]
async fn revocation_expiry_and_removal_each_end_every_stream() {
    let (cluster, ..) = start(Plan::default()).await;
    let (care, operator) =
        (tenant_with_application(&cluster, "acme").await, cluster.administrator());
    for way in ["revocation", "expiry", "removal"] {
        let token = care.issue_token("researcher").await.unwrap();
        let endings = open_streams(&cluster, &token).await;
        match way {
            "revocation" => operator.revoke_token(token.id()).await.unwrap(),
            "expiry" => {
                drop(operator.rotate_token(token.id(), Duration::from_millis(200)).await.unwrap());
            }
            _ => drop(care.deploy(manifest([member("other")])).await.unwrap()),
        }
        assert_eq!(codes(endings).await, [Code::Unauthenticated; 9], "{way}");
    }
}

#[tokio::test]
async fn a_deployment_ends_the_subscriptions_that_it_unbinds_or_denies_and_no_other() {
    let (cluster, ..) = start(alone()).await;
    let care = tenant_with_application(&cluster, "acme").await;
    care.deploy(manifest([member("researcher"), member("writer")])).await.unwrap();
    let researcher = cluster.client(&care.issue_token("researcher").await.unwrap());
    let writer = cluster.client(&care.issue_token("writer").await.unwrap());
    let endings = [&researcher.bind("chat").await.unwrap(), &writer]
        .map(|it| last_word(it.case("A").subscribe(0)));
    let mut unbound = researcher.case("A").subscribe(0);
    let unbound = tokio::spawn(async move { take(&mut unbound, 1).await });
    wait_for_polls(&cluster, 0, 3.0).await;

    let blind = Member { grants: Some(Grants::default()), ..member("writer") };
    care.deploy(manifest([member("researcher"), blind])).await.unwrap();
    assert_eq!(codes(endings.into()).await, [Code::BindingStale, Code::Denied]);
    fill(&researcher.case("A"), [1]).await;
    assert_eq!(revisions(&unbound.await.unwrap()), [1]);
}

#[tokio::test]
async fn a_restart_does_not_bring_back_the_revoked_token_that_a_node_was_started_with() {
    let (mut cluster, ..) = start(alone()).await;
    let successor = cluster.administrator().issue_operator_token("successor").await.unwrap();
    cluster.client(&successor).revoke_token(cluster.admin_token.id()).await.unwrap();
    cluster.nodes[0].kill();
    cluster.start().await.unwrap();
    assert_eq!(code(cluster.administrator().status().await), Code::Unauthenticated);
    cluster.client(&successor).status().await.unwrap();
}
