//! A tenant that reaches its rate or its streams is refused, and nobody else is.

use blackboard_client::{
    Code, Error, Quota,
    proto::{Call, blackboard_client::BlackboardClient},
};
use blackboard_harness::eventually;
use futures::future::join_all;
use tokio::time::Instant;

use crate::fixture::*;

#[tokio::test]
async fn a_rate_holds_for_a_session_that_is_already_open_and_spares_the_administrator() {
    let (cluster, _, bystander) = start(alone()).await;
    let (care, acme) =
        (tenant_with_application(&cluster, "acme").await, cluster.administrator().tenant("acme"));
    let token = care.issue_token("researcher").await.unwrap();
    let boss = cluster.client(&acme.issue_administrator_token("boss").await.unwrap());
    let flood = cluster.client(&token).without_retries().case("A");
    flood.read(0).await.unwrap();

    acme.set_quota(Quota { requests_per_second: Some(5), ..Quota::default() }).await.unwrap();
    let started = Instant::now();
    let outcomes = join_all((0..500).map(|_| flood.read(0))).await;
    let passed = outcomes.iter().filter(|it| it.is_ok()).count() as f64;
    assert!(passed >= 5.0 && passed <= 6.0 + 5.0 * started.elapsed().as_secs_f64(), "{passed}");
    assert!(outcomes.into_iter().filter_map(Result::err).all(|it| it.code() == Code::Overloaded));
    fill(&bystander.without_retries().case("A"), 1..=20).await;
    boss.without_retries().revoke_token(token.id()).await.unwrap();
}

#[tokio::test]
async fn sessions_and_subscriptions_stop_at_the_quota_across_tokens_until_one_closes() {
    let (cluster, _, bystander) = start(alone()).await;
    let (care, acme) =
        (tenant_with_application(&cluster, "acme").await, cluster.administrator().tenant("acme"));
    acme.set_quota(Quota { streams: Some(2), ..Quota::default() }).await.unwrap();
    let stub = BlackboardClient::new(connect(&cluster.nodes[0]).await);
    let token = async || care.issue_token("researcher").await.unwrap();
    let session = async || {
        let (calls, queue) = futures::channel::mpsc::unbounded::<Call>();
        stub.clone().session(with(&token().await, queue)).await.map(|replies| (calls, replies))
    };
    let subscribe = async || {
        let mut pages =
            stub.clone().subscribe(with(&token().await, from_start("A"))).await?.into_inner();
        pages.message().await.map(|_| pages)
    };
    let held = (
        session().await.unwrap(),
        session().await.unwrap(),
        subscribe().await.unwrap(),
        subscribe().await.unwrap(),
    );
    wait_for_polls(&cluster, 0, 2.0).await;
    for status in [session().await.unwrap_err(), subscribe().await.unwrap_err()] {
        let error = Error::from_status(&status).unwrap();
        assert!(
            error.code() == Code::Overloaded && error.message.contains("quota of 2"),
            "{error}"
        );
    }
    fill(&bystander.case("A"), [1]).await;
    take(&mut bystander.case("A").subscribe(0), 1).await;
    cluster
        .client(&acme.issue_administrator_token("boss").await.unwrap())
        .identify()
        .await
        .unwrap();

    drop((held.0, held.2));
    eventually("room for a session", || async { session().await.ok() }).await.unwrap();
    eventually("room for a subscription", || async { subscribe().await.ok() }).await.unwrap();
}
