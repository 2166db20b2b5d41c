//! Erased content leaves every node's files within the stated minute, and nothing else does.

use std::time::Duration;

use blackboard_client::{
    Change, Client, Code, Cursor, Expect, Limits, Manifest, Observation, StreamExt,
};
use blackboard_harness::{
    Cluster, Node, PATIENCE, Plan, eventually,
    remains::{files, files_holding, holds},
};
use futures::future::join_all;
use tokio::time::timeout;

use crate::fixture::*;

const STATED_TIME: Duration = Duration::from_secs(60);
const MARKER: &str = "the-parcel-went-to:12-Erased-Street";
const KEPT: &str = "the-parcel-went-to:34-Staying-Road";

/// The halves come first, so that compression leaves only references to them where the whole was.
fn holding(marker: &str) -> Observation {
    let (first, second) = marker.split_once(':').unwrap();
    Observation::new("note", &(), &format!("{second} {first} {marker}").repeat(3)).unwrap()
}

fn with_noise(marker: &str, bytes: usize) -> Observation {
    let noise: String =
        (0..bytes / 32).map(|_| format!("{:032x}", rand::random::<u128>())).collect();
    Observation { arguments_json: format!("\"{noise}\""), ..holding(marker) }
}

/// The node must say when it is done, and that must be true.
async fn assert_cleared(node: &Node) {
    let done = || async { node.metric("blackboard_erasing").await.filter(|&it| it == 0.0) };
    timeout(STATED_TIME, eventually("the scrub", done)).await.unwrap().unwrap();
    assert_eq!(files_holding(&node.folder, MARKER), [""; 0]);
}

/// Waits until the node has applied all that was acknowledged.
async fn catch_up(cluster: &Cluster, node: usize) {
    cluster.client_of(node, &cluster.admin_token).with_deadline(PATIENCE).identify().await.unwrap();
}

#[tokio::test]
async fn the_search_finds_a_marker_that_compression_hides() {
    let (mut cluster, _, client) = start(alone()).await;
    client.case("A").publish(0, "1", holding(MARKER)).await.unwrap();
    cluster.nodes[0].stop().await.unwrap();
    let found = files_holding(&cluster.nodes[0].folder.join("store/state-0"), MARKER);
    assert!(
        matches!(&found[..], [table] if !holds(&std::fs::read(table).unwrap(), MARKER)),
        "{found:?}"
    );
}

#[tokio::test]
async fn artifacts_leave_with_their_paths_their_old_versions_and_the_forks_that_showed_them() {
    let (mut cluster, _, client) = start(alone()).await;
    let (parent, fork) = (client.case("A"), client.case("A/fork"));
    for (case, marker) in [(&parent, MARKER), (&client.case("B"), KEPT)] {
        case.artifact(marker).write(Expect::New, holding(marker).result_json).await.unwrap();
        case.artifact(marker)
            .write(Expect::Version(1), "later")
            .and(Change::checkpoint(marker, None))
            .await
            .unwrap();
    }
    parent.fork(fork.id()).and(Change::put("own", Expect::New, MARKER)).await.unwrap();
    cluster.nodes[0].stop().await.unwrap();
    cluster.start().await.unwrap();
    assert!(!files_holding(&cluster.nodes[0].folder, MARKER).is_empty());
    cluster
        .administrator()
        .tenant("")
        .application("default")
        .erase_case_with_forks("A")
        .await
        .unwrap();
    assert!(fork.artifact("own").read().await.unwrap_err().erased);
    assert_cleared(&cluster.nodes[0]).await;
    assert_eq!(
        client.case("B").at(1).artifact(KEPT).read().await.unwrap().content,
        holding(KEPT).result_json.as_bytes()
    );
}

#[tokio::test]
async fn a_case_leaves_the_tables_snapshots_and_log_of_every_node_and_of_one_that_was_down() {
    let (mut cluster, _, filler) = start(snapshotting()).await;
    let care = tenant_with_application(&cluster, "acme").await;
    let token = care.issue_token("researcher").await.unwrap();
    let agent = cluster.client(&token).with_deadline(PATIENCE).in_conversation("chat");
    let recorder = cluster
        .client(&care.issue_host_token("host").await.unwrap())
        .recorder("researcher", "chat");
    for revision in 0..40 {
        let evidence = recorder.capture(with_noise(MARKER, 64)).await.unwrap();
        agent
            .case("A")
            .publish(revision, revision.to_string(), Change::evidence(evidence))
            .await
            .unwrap();
        agent.case("B").publish(revision, revision.to_string(), holding(KEPT)).await.unwrap();
    }
    purge_logs(&cluster, &filler, &[0, 1, 2]).await;
    agent.case("A").publish(40, "last", holding(MARKER)).await.unwrap();
    let absent = cluster.follower().await.unwrap();
    catch_up(&cluster, absent).await;
    cluster.nodes[absent].kill();
    let found = files_holding(&cluster.nodes[absent].folder, MARKER);
    for place in ["/log/", "/state-", "/scratch/"] {
        assert!(found.iter().any(|file| file.contains(place)), "nothing in {place}: {found:?}");
    }

    let (mut of_case, mut of_all) =
        (agent.case("A").subscribe(40), agent.subscribe(Cursor::prefix("", 80)));
    assert_eq!(take(&mut of_case, 1).await, take(&mut of_all, 1).await);
    care.erase_case("A").await.unwrap();
    let ending = timeout(PATIENCE, of_case.next()).await.unwrap().unwrap().unwrap_err();
    assert_eq!((ending.code(), ending.erased), (Code::Expired, true));
    assert!(take(&mut of_all, 1).await[0].is_erasure());

    for node in (0..3).filter(|&node| node != absent) {
        catch_up(&cluster, node).await;
        assert_cleared(&cluster.nodes[node]).await;
    }
    // A host that retries must not bring it back into the log.
    assert_eq!(code(agent.case("A").publish(40, "last", holding(MARKER)).await), Code::Expired);
    cluster.start().await.unwrap();
    for node in 0..3 {
        assert_cleared(&cluster.nodes[node]).await;
    }
    cluster.nodes.iter_mut().for_each(Node::kill);
    cluster.start().await.unwrap();
    for node in 0..3 {
        assert!(!files_holding(&cluster.nodes[node].folder, KEPT).is_empty());
        assert_eq!(cluster.client_of(node, &token).case("B").read_all().await.unwrap().len(), 40);
    }
}

async fn fill_with_noise(client: &Client, case: u64) {
    for revision in 0..10 {
        let observation = with_noise(MARKER, 512 << 10);
        client
            .case(case.to_string())
            .publish(revision, revision.to_string(), observation)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn a_tenant_gives_its_disk_space_back_though_the_node_is_killed_midway() {
    let (mut cluster, token, bystander) =
        start(Plan { snapshot_every: Some("8MiB"), ..alone() }).await;
    let care = tenant_with_application(&cluster, "acme").await;
    let limits = Some(Limits { observation_bytes: Some(1 << 20), ..Limits::default() });
    care.deploy(Manifest { limits, ..manifest([member("researcher")]) }).await.unwrap();
    let agent =
        cluster.client(&care.issue_token("researcher").await.unwrap()).with_deadline(PATIENCE);
    join_all((0..16).map(|case| fill_with_noise(&agent, case))).await;
    fill(&bystander.case("A"), 1..=3).await;
    let folder = cluster.nodes[0].folder.clone();
    let used_mib = || {
        files(&folder).iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum::<u64>()
            >> 20
    };
    assert!(used_mib() > 80, "{} MiB", used_mib());

    let mut subscription = agent.case("0").subscribe(9);
    take(&mut subscription, 1).await;
    cluster.administrator().tenant("acme").erase().await.unwrap();
    assert_eq!(
        code(timeout(PATIENCE, subscription.next()).await.unwrap().unwrap()),
        Code::Unauthenticated
    );
    cluster.nodes[0].kill();
    cluster.start().await.unwrap();
    assert_cleared(&cluster.nodes[0]).await;
    // One empty segment of the log is left.
    assert!(used_mib() < 10, "{} MiB in {:?}", used_mib(), files(&folder));
    assert_eq!(revisions(&agreed_entries(&cluster, &token).await), [1, 2, 3]);
}

#[tokio::test]
async fn an_expired_case_is_erased_by_an_idle_cluster_whose_application_asks() {
    let (cluster, _, client) = start(alone()).await;
    let limits = Limits {
        case_lifetime_ms: Some(1),
        erase_expired_after_ms: Some(200),
        ..Limits::default()
    };
    cluster.set_limits(limits).await.unwrap();
    client.case("A").publish(0, "1", holding(MARKER)).await.unwrap();
    assert!(take(&mut client.subscribe(Cursor::prefix("", 1)), 1).await[0].is_erasure());
    assert_cleared(&cluster.nodes[0]).await;
}
