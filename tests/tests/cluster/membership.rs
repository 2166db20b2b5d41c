//! Founding a cluster, and coming back to it with less than one left with.

use std::{fs, path::Path, process::Command, time::Duration};

use blackboard_client::{Limits, Observation, proto::StatusResponse};
use blackboard_harness::{Cluster, Flow, Node, Plan, eventually};

use crate::fixture::*;

/// Long enough for several elections, so that a node that was going to act has.
const A_WHILE: Duration = Duration::from_secs(2);

async fn status(cluster: &Cluster) -> StatusResponse {
    let leader = cluster.leader().await.unwrap();
    cluster.client_of(leader, &cluster.admin_token).status().await.unwrap()
}

/// Checks that `node` came back under a new ID, and that nothing else changed.
async fn assert_replaced(cluster: &Cluster, before: &StatusResponse, node: usize) {
    let after = status(cluster).await;
    assert_eq!(after.history_id, before.history_id);
    assert_eq!(after.members.len(), 3);
    for (index, (old, new)) in before.members.iter().zip(&after.members).enumerate() {
        assert!(new.voter && new.report.is_some());
        assert_eq!(old.node_id != new.node_id, index == node);
    }
}

/// Restarts a node that halts on finding its store lost, as a supervisor would.
async fn keep_starting(node: &mut Node) {
    for _ in 0..3000 {
        node.start().unwrap();
        if node.is_ready().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("{} is not ready", node.name);
}

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

#[tokio::test]
async fn no_cluster_is_founded_while_a_peer_is_silent() {
    let mut cluster = Plan::default().prepare().await.unwrap();
    cluster.nodes[..2].iter_mut().for_each(|node| node.start().unwrap());
    let waits = || async { cluster.nodes[0].log().contains("waiting for node3").then_some(()) };
    eventually("the log to name the silent peer", waits).await.unwrap();
    tokio::time::sleep(A_WHILE).await;
    assert_eq!(cluster.current_leader().await, None);
    assert!(!cluster.nodes[0].is_ready().await);
    cluster.start().await.unwrap();
}

#[tokio::test]
async fn each_node_in_turn_is_wiped_and_rejoins() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    for node in 0..3 {
        traffic(&client, &format!("round{node}")).await;
        let before = status(&cluster).await;
        cluster.nodes[node].wipe().unwrap();
        cluster.start().await.unwrap();
        assert_replaced(&cluster, &before, node).await;
    }
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 3 * 400);
}

#[tokio::test]
async fn the_wiped_founder_founds_nothing_and_votes_for_nobody() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    fill(&client.case("A"), 1..=5).await;
    let before = status(&cluster).await;
    cluster.nodes.iter_mut().for_each(Node::kill);
    cluster.nodes[0].wipe().unwrap();
    // With one old voter back, a vote under the lost identity would make a quorum.
    for node in [0, 1] {
        cluster.nodes[node].start().unwrap();
        tokio::time::sleep(A_WHILE).await;
        assert!(!cluster.nodes[0].is_ready().await && !cluster.nodes[1].is_ready().await);
    }
    cluster.start().await.unwrap();
    assert_replaced(&cluster, &before, 0).await;
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 5);
}

#[tokio::test]
async fn a_wiped_node_rejoins_from_a_snapshot() {
    let (mut cluster, token, client) = start(snapshotting()).await;
    purge_logs(&cluster, &client, &[0, 1, 2]).await;
    let (before, entries) = (status(&cluster).await, agreed_entries(&cluster, &token).await);
    cluster.nodes[1].wipe().unwrap();
    cluster.start().await.unwrap();
    assert!(cluster.nodes[1].metric("blackboard_snapshots_installed_total").await > Some(0.0));
    assert_replaced(&cluster, &before, 1).await;
    assert_eq!(agreed_entries(&cluster, &token).await, entries);
}

#[tokio::test]
async fn a_follower_catches_up_on_the_largest_entries_over_a_slow_link() {
    let (mut cluster, token, client) = start(proxied()).await;
    let limits = Limits {
        observation_bytes: Some(1 << 20),
        case_observations: Some(0),
        ..Limits::default()
    };
    cluster.set_limits(limits).await.unwrap();
    let behind = cluster.follower().await.unwrap();
    cluster.nodes[behind].kill();
    let largest = Observation::new("dump", &0, &"x".repeat((1 << 20) - 3)).unwrap();
    for revision in 0..500 {
        client.case("A").publish(revision, revision.to_string(), largest.clone()).await.unwrap();
    }
    cluster.set_flows_of(behind, Flow::BytesPerSecond(40 << 20));
    cluster.start().await.unwrap();
    let case = cluster.client_of(behind, &token).case("A");
    assert_eq!(case.read(0).await.unwrap().next_after_revision, Some(1));
    assert_eq!(revisions(&case.read(499).await.unwrap().entries), [500]);
    assert!(cluster.nodes.iter().all(|node| node.peak_memory_mib().unwrap() < 256));
}

#[tokio::test]
async fn a_node_with_a_damaged_log_rejoins_as_a_new_member() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    traffic(&client, "A").await;
    let (before, entries) = (status(&cluster).await, agreed_entries(&cluster, &token).await);
    cluster.nodes[2].kill();
    let segment = cluster.nodes[2].folder.join("store/log/segment-0");
    let mut bytes = fs::read(&segment).unwrap();
    bytes[5000] ^= 1;
    fs::write(segment, bytes).unwrap();
    cluster.start().await.unwrap();
    assert!(cluster.nodes[2].log().contains("the store is lost"));
    assert_replaced(&cluster, &before, 2).await;
    assert_eq!(agreed_entries(&cluster, &token).await, entries);
}

#[tokio::test]
async fn a_node_restored_from_an_old_copy_finds_out_and_the_leader_survives() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    let node = cluster.follower().await.unwrap();
    let (folder, backup) = (cluster.nodes[node].folder.clone(), cluster.folder().join("backup"));
    cluster.nodes[node].kill();
    copy(&folder, &backup);
    cluster.start().await.unwrap();
    traffic(&client, "A").await;
    let entries = agreed_entries(&cluster, &token).await;
    cluster.nodes[node].wipe().unwrap();
    fs::rename(backup, folder).unwrap();
    keep_starting(&mut cluster.nodes[node]).await;
    assert!(cluster.nodes.iter_mut().all(Node::is_running));
    assert_eq!(agreed_entries(&cluster, &token).await, entries);
}

#[tokio::test]
async fn the_folder_of_another_cluster_is_refused_and_kept() {
    let ((mut ours, token, client), (mut theirs, their_token, their_client)) =
        tokio::join!(start(Plan::default()), start(Plan::default()));
    fill(&client.case("ours"), [1]).await;
    fill(&their_client.case("theirs"), [1, 2]).await;
    let their_status = status(&theirs).await;
    theirs.nodes[0].kill();
    ours.nodes[0].kill();
    let own_folder = ours.nodes[0].folder.clone();
    ours.nodes[0].command.env("BLACKBOARD_NODE_DATA", &theirs.nodes[0].folder);
    ours.nodes[0].start().unwrap();
    assert_eq!(ours.nodes[0].exit().await.unwrap().code(), Some(1));
    assert!(ours.nodes[0].log().contains("belongs to another cluster"));

    ours.nodes[0].command.env("BLACKBOARD_NODE_DATA", own_folder);
    tokio::try_join!(ours.start(), theirs.start()).unwrap();
    assert_eq!(agreed_entries(&ours, &token).await.len(), 1);
    assert_eq!(agreed_entries(&theirs, &their_token).await.len(), 2);
    assert_eq!(status(&theirs).await.members[0].node_id, their_status.members[0].node_id);
}

#[tokio::test]
async fn the_last_node_with_data_says_why_no_quorum_returns() {
    let (mut cluster, _, _) = start(Plan::default()).await;
    cluster.nodes[..2].iter_mut().for_each(|node| node.wipe().unwrap());
    cluster.nodes[..2].iter_mut().for_each(|node| node.start().unwrap());
    let said = || async { cluster.nodes[2].log().find("node1 and node2 lost their data") };
    eventually("the explanation", said).await.unwrap();
}
