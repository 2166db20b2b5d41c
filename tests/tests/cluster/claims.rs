//! Holders that stall or die, leaders that do, and workers that wait.

use std::{fs, time::Duration};

use blackboard_client::{
    Case, Change, Claim, Code, Expect, Member, NewTask, Presence, TaskAction, TaskState,
};
use blackboard_harness::{Cluster, PATIENCE, Plan, Signal, eventually};
use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use tokio::time::{sleep, timeout};

use crate::fixture::*;

const BRIEF: Duration = Duration::from_secs(1);

async fn claim(case: &Case, lease: Duration) -> Claim {
    case.claim().lease(lease).wait(PATIENCE).await.unwrap().unwrap()
}

/// The writes that have entered the log.
async fn proposals(cluster: &Cluster) -> f64 {
    join_all(cluster.nodes.iter().map(|it| it.metric("blackboard_batch_writes_sum")))
        .await
        .iter()
        .flatten()
        .sum()
}

#[tokio::test]
async fn a_holder_that_paused_past_its_lease_is_refused_everywhere_though_it_has_the_same_name() {
    let (_cluster, _, client) = start(Plan::default()).await;
    let case = client.case("A");
    case.create_task("refund").await.unwrap();
    let paused = client.holding(claim(&case, BRIEF).await.detach());
    let next = claim(&case, PATIENCE).await;
    assert_eq!((next.task().attempts, next.task().notes[0].action()), (2, TaskAction::Lapse));

    let write = |token| client.case("B").artifact("out").write(Expect::New, "x").under(token);
    assert_eq!(code(paused.renew().await), Code::ClaimLost);
    assert_eq!(code(write(paused.token()).await), Code::ClaimLost);
    assert_eq!(code(paused.complete("late").await), Code::ClaimLost);
    write(next.token()).await.unwrap();
    next.complete("done").and(Change::put("report", Expect::New, "x")).await.unwrap();
    assert_eq!(case.task(1).await.unwrap().result.unwrap().artifact_versions, [5]);
}

#[tokio::test]
async fn a_claim_is_renewed_unseen_until_it_is_taken_away_or_dropped() {
    let (cluster, _, client) = start(alone()).await;
    let case = client.case("A");
    case.create_task(NewTask { max_attempts: Some(1), .."refund".into() }).await.unwrap();
    let held = claim(&case, 3 * BRIEF).await;
    let first_end = held.task().lease_expires_at_ms.unwrap();
    let renewed = || async {
        case.task(1).await.unwrap().lease_expires_at_ms.filter(|&it| it > first_end + 3500)
    };
    eventually("renewals", renewed).await.unwrap();
    assert_eq!(case.read(0).await.unwrap().revision, 2);

    cluster.administrator().tenant("").application("default").release_claim("A", 1).await.unwrap();
    assert_eq!(timeout(PATIENCE, held.lost()).await.unwrap().code(), Code::ClaimLost);
    drop(claim(&case, PATIENCE).await);
    let news = client.follower("default").wait(PATIENCE).await.unwrap().unwrap();
    assert_eq!(news.mail[0].message().unwrap().text, "task 1 is now failed");
}

#[tokio::test]
async fn a_claim_survives_a_leader_whose_disk_or_process_stalls_past_its_lease() {
    let (mut cluster, _) = on_slow_disks().await;
    let case =
        cluster.client(&cluster.token("worker").await.unwrap()).with_deadline(PATIENCE).case("A");
    case.create_task("refund").await.unwrap();
    let held = claim(&case, 8 * BRIEF).await;
    let leader = cluster.leader().await.unwrap();
    let stuck = stuck_file(&cluster, leader);
    fs::write(&stuck, "").unwrap();
    sleep(10 * BRIEF).await;
    fs::remove_file(&stuck).unwrap();

    let leader = cluster.leader().await.unwrap();
    cluster.nodes[leader].signal(Signal::STOP);
    sleep(10 * BRIEF).await;
    cluster.nodes[leader].signal(Signal::CONT);
    cluster.start().await.unwrap();
    assert_eq!(held.complete("done").await.unwrap().revision, 3);
}

#[tokio::test]
async fn a_lease_that_runs_out_while_no_node_serves_can_still_be_renewed() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let case = client.case("A");
    case.create_task("refund").await.unwrap();
    let held = claim(&case, 4 * BRIEF).await;
    cluster.nodes.iter_mut().for_each(|it| it.kill());
    sleep(5 * BRIEF).await;
    cluster.start().await.unwrap();
    sleep(5 * BRIEF).await;
    assert_eq!(held.complete("done").await.unwrap().revision, 3);
}

#[tokio::test]
async fn one_task_wakes_one_of_many_workers_and_a_burst_feeds_them_all() {
    let (cluster, token, client) = start(Plan::default()).await;
    let case = client.case("A");
    let nodes = [0, 1, 2].map(|node| cluster.client_of(node, &token).case("A"));
    let wait =
        |index: usize| tokio::spawn(nodes[index % 3].claim().wait(Duration::MAX).into_future());
    let mut workers: FuturesUnordered<_> = (0..300).map(wait).collect();
    join_all((0..3).map(|node| wait_for_polls(&cluster, node, 100.0))).await;
    assert_eq!(client.agents().await.unwrap()[0].presence(), Presence::Waiting);

    let before = proposals(&cluster).await;
    case.create_task("first").await.unwrap();
    let mut claims = vec![workers.next().await.unwrap().unwrap().unwrap().unwrap()];
    assert!(proposals(&cluster).await - before <= 4.0, "one creation, and a claim from each node");
    assert_eq!(client.agents().await.unwrap()[0].presence(), Presence::Working);

    for count in [100, 100, 99] {
        case.write(vec![NewTask::from("more").into(); count]).await.unwrap();
    }
    claims.extend(
        timeout(PATIENCE, workers.map(|it| it.unwrap().unwrap().unwrap()).collect::<Vec<_>>())
            .await
            .unwrap(),
    );
    claims.sort_by_key(|it| it.task().task_id);
    claims.dedup_by_key(|it| it.task().task_id);
    assert!(claims.len() == 300 && claims.iter().all(|it| it.task().state() == TaskState::Claimed));
    assert!(case.claim().wait(BRIEF / 10).await.unwrap().is_none());
}

#[tokio::test]
async fn a_worker_that_stops_waiting_gets_no_task_and_one_that_waits_outlives_its_node() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let case = client.case("A");
    let gone = tokio::spawn(case.claim().wait(PATIENCE).into_future());
    let node = node_with_a_poll(&cluster).await;
    gone.abort();
    wait_for_polls(&cluster, node, 0.0).await;

    let patient = tokio::spawn(case.claim().wait(PATIENCE).into_future());
    let node = node_with_a_poll(&cluster).await;
    cluster.nodes[node].kill();
    case.create_task("refund").await.unwrap();
    assert_eq!(patient.await.unwrap().unwrap().unwrap().task().attempts, 1);
}

#[tokio::test]
async fn waiting_workers_go_by_the_capabilities_of_the_deployment_in_force() {
    let (cluster, ..) = start(Plan { nodes: 1, ..Plan::default() }).await;
    let team = cluster.administrator().tenant("").application("team");
    let deploy = |capabilities: [&str; 2]| {
        let agent =
            |(name, it): (_, &str)| Member { capabilities: vec![it.into()], ..member(name) };
        team.deploy(manifest(
            ["first", "second"].into_iter().zip(capabilities).map(agent).collect::<Vec<_>>(),
        ))
    };
    for (case_id, needed) in [("the first lost it", "orders"), ("the second gained it", "refunds")]
    {
        deploy(["orders", "orders"]).await.unwrap();
        wait_for_polls(&cluster, 0, 0.0).await;
        let case =
            async |name| cluster.client(&team.issue_token(name).await.unwrap()).case(case_id);
        let (first, second) = (case("first").await, case("second").await);
        let ahead = tokio::spawn(first.claim().wait(Duration::MAX).into_future());
        wait_for_polls(&cluster, 0, 1.0).await;
        let behind = tokio::spawn(second.claim().wait(Duration::MAX).into_future());
        wait_for_polls(&cluster, 0, 2.0).await;

        deploy(["nothing", needed]).await.unwrap();
        first.create_task(NewTask { capability: needed.into(), .."refund".into() }).await.unwrap();
        // After a whole minute the client would ask anew, and so get it anyway.
        assert!(timeout(PATIENCE / 2, behind).await.unwrap().unwrap().unwrap().is_some());
        ahead.abort();
    }
}
