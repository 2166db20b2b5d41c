//! Changing the members, upgrading them and filling their disks, while they serve.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use blackboard_client::{Client, Code, TryStreamExt, proto::StatusResponse};
use blackboard_harness::{Cluster, PATIENCE, Plan, eventually};
use tokio::task::JoinHandle;

use crate::fixture::*;

/// A writer that must never see a call fail, and a subscriber that must get all that it wrote.
struct Load {
    client: Client,
    stopping: Arc<AtomicBool>,
    writer: JoinHandle<u64>,
}

impl Load {
    fn start(client: Client) -> Self {
        let (case, stopping) = (client.case("main"), Arc::new(AtomicBool::new(false)));
        let (stop, mut entries) = (stopping.clone(), case.subscribe(0));
        let writer = tokio::spawn(async move {
            let mut revision = 0;
            while !stop.load(Ordering::Relaxed) {
                revision += 1;
                fill(&case, [revision]).await;
                assert_eq!(revisions(&take(&mut entries, 1).await), [revision]);
            }
            revision
        });
        Self { client, stopping, writer }
    }

    async fn finish(self) {
        self.stopping.store(true, Ordering::Relaxed);
        let written = self.writer.await.unwrap();
        assert!(written > 0);
        assert_eq!(
            revisions(&self.client.case("main").read_all().await.unwrap()),
            Vec::from_iter(1..=written)
        );
    }
}

fn voters(status: &StatusResponse) -> Vec<&str> {
    status.members.iter().filter(|it| it.voter).map(|it| &*it.name).collect()
}

async fn problem(operator: &Client, text: &str) {
    let shown = || async {
        operator.status().await.ok()?.problems.into_iter().find(|it| it.contains(text))
    };
    eventually(text, shown).await.unwrap();
}

#[tokio::test]
async fn three_nodes_become_five_and_three_others_under_load() {
    let (mut cluster, token, _) = start(Plan { spares: 2, tls: true, ..snapshotting() }).await;
    cluster.nodes.append(&mut cluster.spares);
    let (operator, load) =
        (cluster.administrator().with_deadline(PATIENCE), Load::start(cluster.client(&token)));
    for node in &mut cluster.nodes[3..] {
        node.start().unwrap();
        let waits =
            || async { node.log().contains("waiting for `blackboard member add`").then_some(()) };
        eventually("the node to say what it needs", waits).await.unwrap();
        let member = operator.member(&node.name);
        assert_eq!(code(member.add(None).await), Code::Invalid);
        assert!(member.add(Some(&node.peer_address.to_string())).await.unwrap());
        node.ready().await.unwrap();
        problem(&operator, &format!("{} has no vote", node.name)).await;
        assert_eq!(code(member.lead().await), Code::Conflict);
        assert!(member.promote().await.unwrap() && !member.promote().await.unwrap());
    }
    assert_eq!(voters(&operator.status().await.unwrap()).len(), 5);
    assert!(operator.compare_replicas().await.unwrap().identical);
    // Its --peers does not list the new nodes, so it must find them among the members.
    cluster.nodes[2].stop().await.unwrap();
    operator.member("node5").lead().await.unwrap();
    cluster.start().await.unwrap();
    operator.member("node1").lead().await.unwrap();
    assert_eq!(cluster.leader().await.unwrap(), 0);

    for node in &mut cluster.nodes[..2] {
        operator.member(&node.name).remove().await.unwrap();
        assert!(node.exit().await.unwrap().success() && !node.folder.join("store").exists());
    }
    load.finish().await;
    let status = operator.status().await.unwrap();
    assert_eq!((voters(&status), status.members.len()), (vec!["node3", "node4", "node5"], 3));
    assert!(operator.compare_replicas().await.unwrap().identical);
    let events: Vec<_> = operator.cluster_audit(0).try_collect().await.unwrap();
    assert!(events.iter().any(|it| it.action == "remove_member" && it.subject == "node2"));

    cluster.nodes[0].start().unwrap();
    operator.member("node1").add(None).await.unwrap();
    cluster.nodes[0].ready().await.unwrap();
}

#[tokio::test]
async fn no_change_is_made_that_would_cost_the_quorum() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let operator = cluster.administrator().with_deadline(PATIENCE);
    operator.member("node1").lead().await.unwrap();
    cluster.nodes[2].kill();
    problem(&operator, "node3 does not answer").await;
    assert_eq!(code(operator.member("node2").remove().await), Code::Conflict);
    assert_eq!(code(operator.member("nobody").promote().await), Code::NotFound);
    assert!(!operator.compare_replicas().await.unwrap().identical);
    for (name, changed) in [("node3", true), ("node3", false), ("node2", true)] {
        assert_eq!(operator.member(name).remove().await.unwrap(), changed);
    }
    assert_eq!(code(operator.member("node1").remove().await), Code::Conflict);
    fill(&client.case("A"), [1]).await;

    // It was down when it was removed, and finds out when it returns.
    cluster.nodes[2].start().unwrap();
    assert!(cluster.nodes[2].exit().await.unwrap().success());
    assert!(!cluster.nodes[2].folder.join("store").exists());
}

async fn restart_with(cluster: &mut Cluster, node: usize, variable: &str, value: &str) {
    cluster.nodes[node].stop().await.unwrap();
    cluster.nodes[node].command.env(variable, value);
    cluster.nodes[node].start().unwrap();
}

#[tokio::test]
async fn a_level_turns_on_only_with_the_last_upgrade_and_then_keeps_older_nodes_out() {
    const LEVEL: &str = "BLACKBOARD_NODE_FEATURE_LEVEL";
    let mut cluster = Plan::default().prepare().await.unwrap();
    for node in &mut cluster.nodes {
        node.command.env(LEVEL, "1");
    }
    cluster.start().await.unwrap();
    let (operator, load) =
        (cluster.administrator(), Load::start(cluster.client(&cluster.token("a").await.unwrap())));
    // An upgrade can be undone while the levels are mixed.
    for (node, level) in [(0, "2"), (1, "2"), (0, "1"), (0, "2")] {
        restart_with(&mut cluster, node, LEVEL, level).await;
        cluster.start().await.unwrap();
    }
    restart_with(&mut cluster, 2, LEVEL, "1").await;
    cluster.start().await.unwrap();
    assert_ne!(cluster.leader().await.unwrap(), 2, "a newer node should lead");
    let refusal =
        operator.clone().with_deadline(std::time::Duration::from_secs(1)).compare_replicas().await;
    assert!(refusal.unwrap_err().message.contains("feature level 2"));
    problem(&operator, "feature level 2 is waiting for node3").await;

    restart_with(&mut cluster, 2, LEVEL, "2").await;
    cluster.start().await.unwrap();
    assert!(operator.compare_replicas().await.unwrap().identical);
    for wiped in [false, true] {
        if wiped {
            cluster.nodes[2].wipe().unwrap();
        }
        cluster.nodes[2].kill();
        cluster.nodes[2].command.env(LEVEL, "1");
        cluster.nodes[2].start().unwrap();
        assert_eq!(cluster.nodes[2].exit().await.unwrap().code(), Some(1));
        assert!(cluster.nodes[2].log().lines().last().unwrap().contains("past feature level 1"));
    }
    load.finish().await;
}

#[tokio::test]
async fn one_nearly_full_disk_stops_new_data_and_nothing_else() {
    const RESERVE: &str = "BLACKBOARD_NODE_DISK_RESERVE";
    let (mut cluster, token, client) = start(Plan::default()).await;
    let (operator, full) = (cluster.administrator(), cluster.follower().await.unwrap());
    operator.compare_replicas().await.unwrap();
    for case in ["A", "B"] {
        fill(&client.case(case), [1]).await;
    }
    restart_with(&mut cluster, full, RESERVE, "1000PiB").await;
    problem(&operator, "so new data is refused").await;
    let (once, probes) = (cluster.client(&token).without_retries(), std::cell::Cell::new(0));
    let refused = || async {
        probes.set(probes.get() + 1);
        publish(&once.case(probes.get().to_string()), 1)
            .await
            .err()
            .filter(|it| it.code() == Code::Overloaded)
    };
    assert!(eventually("the refusal", refused).await.unwrap().message.contains("nearly full"));

    assert_eq!(publish(&client.case("A"), 1).await.unwrap().revision, 1);
    assert_eq!(client.case("A").read(0).await.unwrap().revision, 1);
    operator.tenant("").application("default").erase_case("B").await.unwrap();
    operator.revoke_token(cluster.token("other").await.unwrap().id()).await.unwrap();
    assert_eq!(code(publish(&once.case("A"), 2).await), Code::Overloaded);
    restart_with(&mut cluster, full, RESERVE, "1KiB").await;
    fill(&client.case("A"), [2]).await;
}

#[tokio::test]
async fn a_comparison_finds_damage_that_no_read_has_come_across() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let operator = cluster.administrator().with_deadline(PATIENCE);
    traffic(&client, "A").await;
    let sound = operator.compare_replicas().await.unwrap();
    assert!(sound.identical && sound.replicas.iter().all(|it| it.records > 800), "{sound:?}");

    let node = cluster.follower().await.unwrap();
    let files =
        blackboard_harness::remains::files(&cluster.nodes[node].folder.join("store/state-0"));
    let tables = files.into_iter().filter(|it| it.extension().is_some_and(|it| it == "sst"));
    let entries = tables.max().unwrap();
    std::os::unix::fs::FileExt::write_all_at(
        &std::fs::File::options().write(true).open(entries).unwrap(),
        b"rot",
        100,
    )
    .unwrap();
    let rotten = operator.compare_replicas().await.unwrap();
    assert!(!rotten.identical && !rotten.replicas[node].failure.is_empty(), "{rotten:?}");
    cluster.nodes[node].exit().await.unwrap();
    cluster.start().await.unwrap();
    assert!(operator.compare_replicas().await.unwrap().identical);
}
