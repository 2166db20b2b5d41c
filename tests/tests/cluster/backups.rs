//! From one cluster, through a file, into another.

use std::{fs, path::PathBuf};

use blackboard_client::{
    Change, Client, Code, Cursor, Limits, Observation, StreamExt, TryStreamExt,
    proto::{RestoreChunk, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Cluster, Node, PATIENCE, Plan, eventually};

use crate::fixture::*;

fn operator(cluster: &Cluster) -> Client {
    cluster.administrator().with_deadline(PATIENCE)
}

async fn back_up(cluster: &Cluster) -> PathBuf {
    let file = cluster.folder().join(format!("{:x}.backup", rand::random::<u32>()));
    operator(cluster).back_up(&file, |_, _| {}).await.unwrap();
    file
}

#[tokio::test]
async fn a_restore_keeps_revisions_receipts_tokens_and_deadlines_and_voids_cursors() {
    let (old, token, client) = start(Plan::default()).await;
    let care = tenant_with_application(&old, "acme").await;
    let (researcher, host) = (
        care.issue_token("researcher").await.unwrap(),
        care.issue_host_token("host").await.unwrap(),
    );
    let handle = old.client(&host).recorder("researcher", "chat").capture(note(7)).await.unwrap();
    let receipt = publish(&client.case("A"), 1).await.unwrap();
    let mut subscription = client.subscribe(Cursor::prefix("", 0));
    take(&mut subscription, 1).await;
    let (file, ()) = tokio::join!(back_up(&old), traffic(&client, "during"));
    let entries = agreed_entries(&old, &token).await;
    operator(&old).revoke_token(token.id()).await.unwrap();

    let (mut new, early, _) = start(Plan::default()).await;
    let follower = new.client_of(new.follower().await.unwrap(), &new.admin_token);
    follower.restore(&file, |_, _| {}).await.unwrap();
    new.nodes.iter_mut().for_each(Node::kill);
    new.start().await.unwrap();
    let (restored, client) = (agreed_entries(&new, &token).await, new.client(&token));
    assert!(!restored.is_empty() && entries.starts_with(&restored));
    assert_eq!(publish(&client.case("A"), 1).await.unwrap(), receipt);
    fill(&client.case("A"), [2]).await;
    assert_eq!(
        code(client.subscribe(subscription.cursor().clone()).next().await.unwrap()),
        Code::HistoryChanged
    );
    new.client(&researcher)
        .in_conversation("chat")
        .case("A")
        .publish(0, "1", Change::evidence(handle))
        .await
        .unwrap();
    assert_eq!(code(new.client(&early).identify().await), Code::Unauthenticated);
    let events: Vec<_> = new
        .client(&old.admin_token)
        .cluster_audit(0)
        .map_ok(|it| it.action)
        .try_collect()
        .await
        .unwrap();
    assert_eq!(events, ["start_node", "create_tenant", "back_up", "restore"]);
    assert!(operator(&new).compare_replicas().await.unwrap().identical);
    assert_eq!(code(operator(&new).restore(&file, |_, _| {}).await), Code::Conflict);
}

#[tokio::test]
async fn a_damaged_backup_writes_nothing_and_a_restore_that_was_cut_off_is_run_again() {
    let (old, token, client) = start(alone()).await;
    old.set_limits(Limits { observation_bytes: Some(1 << 20), ..Limits::default() }).await.unwrap();
    for revision in 0..5 {
        let large = Observation::new("dump", &(), &"x".repeat(1_000_000)).unwrap();
        client.case("A").publish(revision, revision.to_string(), large).await.unwrap();
    }
    let (file, other) = (back_up(&old).await, back_up(&old).await);
    assert_eq!(code(operator(&old).back_up(&file, |_, _| {}).await), Code::Conflict);
    let (new, _, bystander) = start(alone()).await;
    operator(&new).compare_replicas().await.unwrap();

    let (whole, copy) = (fs::read(&file).unwrap(), new.folder().join("copy"));
    let flipped = [&whole[..4_000_000], b"y", &whole[4_000_001..]].concat();
    let index = new.nodes[0].metric("blackboard_log_index").await;
    for damaged in [&flipped[..], &whole[..whole.len() - 1], &whole[..20], b"", b"something else"] {
        fs::write(&copy, damaged).unwrap();
        assert_eq!(code(operator(&new).restore(&copy, |_, _| {}).await), Code::Invalid);
    }
    assert_eq!(new.nodes[0].metric("blackboard_log_index").await, index);
    bystander.identify().await.unwrap();

    let half =
        RestoreChunk { data: whole[..3_000_000].into(), sha256: whole[whole.len() - 32..].into() };
    let mut stub = BlackboardClient::new(connect(&new.nodes[0]).await);
    stub.restore(with(&new.admin_token, futures::stream::iter([half]))).await.unwrap_err();
    let agent = new.client(&token);
    assert_eq!(code(agent.clone().without_retries().case("A").read(0).await), Code::Unavailable);
    assert!(operator(&new).status().await.unwrap().problems[0].contains("being restored"));
    assert_eq!(code(operator(&new).restore(&other, |_, _| {}).await), Code::Conflict);
    operator(&new).restore(&file, |_, _| {}).await.unwrap();
    assert_eq!(agreed_entries(&new, &token).await, agreed_entries(&old, &token).await);
}

#[tokio::test]
async fn the_furthest_survivor_hands_over_its_whole_log_and_only_without_a_quorum() {
    let (mut cluster, token, client) = start(Plan { nodes: 5, ..Plan::default() }).await;
    let file = cluster.folder().join("recovered");
    assert_eq!(code(operator(&cluster).recover(&file, |_, _| {}).await), Code::Conflict);
    cluster.nodes[3].kill();
    traffic(&client, "A").await;
    let entries =
        client.subscribe(Cursor::prefix("", 0)).take(400).try_collect::<Vec<_>>().await.unwrap();
    cluster.client_of(4, &token).identify().await.unwrap();

    // After a kill, what it has applied is in its log alone.
    cluster.nodes.iter_mut().for_each(Node::kill);
    cluster.nodes[..3].iter_mut().for_each(|node| node.wipe().unwrap());
    cluster.nodes.iter_mut().for_each(|node| node.start().unwrap());
    let told = || async {
        let status = cluster.client_of(4, &cluster.admin_token).status().await.ok()?;
        let all_answer = status.members[3].report.is_some();
        status
            .problems
            .first()
            .filter(|it| all_answer && it.contains("3 of 5 voters have lost their data"))
            .map(drop)
    };
    eventually("the advice", told).await.unwrap();
    let behind = cluster.client_of(3, &cluster.admin_token).recover(&file, |_, _| {}).await;
    assert!(behind.unwrap_err().message.contains("node5 has more"));
    operator(&cluster).recover(&file, |_, _| {}).await.unwrap();

    cluster.nodes.iter_mut().for_each(|node| node.wipe().unwrap());
    cluster.start().await.unwrap();
    operator(&cluster).restore(&file, |_, _| {}).await.unwrap();
    assert_eq!(agreed_entries(&cluster, &token).await, entries);
}

#[tokio::test]
async fn new_nodes_that_start_with_a_token_that_the_backup_has_revoked_do_not_revive_it() {
    let (mut cluster, ..) = start(alone()).await;
    let successor = operator(&cluster).issue_operator_token("successor").await.unwrap();
    let file = cluster.folder().join("saved");
    cluster.client(&successor).revoke_token(cluster.admin_token.id()).await.unwrap();
    cluster.client(&successor).back_up(&file, |_, _| {}).await.unwrap();
    cluster.nodes[0].wipe().unwrap();
    cluster.start().await.unwrap();
    operator(&cluster).restore(&file, |_, _| {}).await.unwrap();
    assert_eq!(code(operator(&cluster).identify().await), Code::Unauthenticated);
    cluster.client(&successor).status().await.unwrap();
}
