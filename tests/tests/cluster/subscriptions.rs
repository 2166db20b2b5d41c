//! The promise *No missed wake-up*.

use blackboard_client::{Code, Cursor, Limits, StreamExt};
use blackboard_harness::{Flow, PATIENCE, Plan, Proxy};
use tokio::time::timeout;

use crate::fixture::*;

#[tokio::test]
async fn a_subscriber_on_another_node_is_woken() {
    let (cluster, token, client) = start(Plan::default()).await;
    let follower = cluster.follower().await.unwrap();
    fill(&client.case("A"), 1..=3).await;
    let mut entries = cluster.client_of(follower, &token).case("A").subscribe(1);
    assert_eq!(revisions(&take(&mut entries, 2).await), [2, 3]);
    let (woken_by, ()) = tokio::join!(take(&mut entries, 1), async {
        wait_for_polls(&cluster, follower, 1.0).await;
        fill(&client.case("A"), [4]).await;
    });
    assert_eq!(revisions(&woken_by), [4]);
}

#[tokio::test]
async fn a_prefix_follows_many_cases_and_resumes_from_a_saved_cursor() {
    let (_cluster, _, client) = start(Plan::default()).await;
    for (id, revision) in [("o/1", 1), ("x", 1), ("o/2", 1), ("o/1", 2), ("x", 2)] {
        fill(&client.case(id), [revision]).await;
    }
    let places = |entries: Vec<blackboard_client::Entry>| {
        entries.iter().map(|it| format!("{}@{}", it.case_id, it.position)).collect::<Vec<_>>()
    };
    let mut orders = client.subscribe(Cursor::prefix("o/", 0));
    assert_eq!(places(take(&mut orders, 2).await), ["o/1@1", "o/2@3"]);
    let saved = serde_json::to_string(orders.cursor()).unwrap();
    fill(&client.case("o/3"), [1]).await;
    let mut resumed = client.subscribe(serde_json::from_str(&saved).unwrap());
    assert_eq!(places(take(&mut resumed, 2).await), ["o/1@4", "o/3@6"]);
    let mut everything = client.subscribe(Cursor::prefix("", 4));
    assert_eq!(places(take(&mut everything, 2).await), ["x@5", "o/3@6"]);
}

#[tokio::test]
async fn a_quiet_prefix_misses_nothing_amid_other_traffic() {
    let (_cluster, _, client) = start(Plan::default()).await;
    let mut quiet = client.subscribe(Cursor::prefix("quiet/", 0));
    let (entries, ()) = tokio::join!(take(&mut quiet, 5), async {
        for revision in 1..=5 {
            let (noise, case) = (format!("noise{revision}"), client.case("quiet/A"));
            tokio::join!(traffic(&client, &noise), fill(&case, [revision]));
        }
    });
    assert_eq!(revisions(&entries), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_cursor_from_another_history_is_refused() {
    let ((_first, _, here), (_second, _, there)) = tokio::join!(start(alone()), start(alone()));
    fill(&here.case("A"), [1]).await;
    fill(&there.case("A"), [1, 2]).await;
    let mut entries = here.case("A").subscribe(0);
    take(&mut entries, 1).await;
    let mut moved = there.subscribe(entries.cursor().clone());
    assert_eq!(code(moved.next().await.unwrap()), Code::HistoryChanged);
    assert!(moved.next().await.is_none());
}

#[tokio::test]
async fn expiry_ends_a_subscription() {
    let (cluster, _, client) = start(alone()).await;
    cluster.set_limits(Limits { case_lifetime_ms: Some(300), ..Limits::default() }).await.unwrap();
    let case = client.case("A");
    fill(&case, [1]).await;
    let ending = timeout(PATIENCE / 3, case.subscribe(1).next()).await.unwrap();
    assert_eq!(code(ending.unwrap()), Code::Expired);
}

#[tokio::test]
async fn a_dropped_subscription_frees_its_place_on_the_node() {
    let (cluster, _, client) = start(alone()).await;
    tokio::select! {
        entry = async { client.case("A").subscribe(0).next().await } => panic!("{entry:?}"),
        () = wait_for_polls(&cluster, 0, 1.0) => {}
    }
    timeout(PATIENCE / 3, wait_for_polls(&cluster, 0, 0.0)).await.unwrap();
}

#[tokio::test]
async fn each_entry_arrives_once_and_in_order_while_leaders_die() {
    let (mut cluster, _, client) = start(Plan::default()).await;
    let case = client.case("A");
    let mut entries = case.subscribe(0);
    let (entries, ()) = tokio::join!(take(&mut entries, 80), async {
        for round in 0..4 {
            fill(&case, round * 20 + 1..=round * 20 + 10).await;
            let leader = cluster.leader().await.unwrap();
            cluster.nodes[leader].kill();
            fill(&case, round * 20 + 11..=round * 20 + 20).await;
            cluster.start().await.unwrap();
        }
    });
    assert_eq!(revisions(&entries), Vec::from_iter(1..=80));
}

#[tokio::test]
async fn a_subscriber_gets_what_reached_its_node_in_a_snapshot() {
    let (cluster, token, client) = start(Plan { proxied: true, ..snapshotting() }).await;
    let cut_off = cluster.follower().await.unwrap();
    let mut entries = cluster.client_of(cut_off, &token).case("A").subscribe(0);
    let (entries, ()) = tokio::join!(take(&mut entries, 30), async {
        wait_for_polls(&cluster, cut_off, 1.0).await;
        cluster.set_flows_of(cut_off, Flow::Blocked);
        fill(&client.case("A"), 1..=30).await;
        // What the proxies hold back would bring the entries without a snapshot.
        purge_logs(&cluster, &client, &[(cut_off + 1) % 3, (cut_off + 2) % 3]).await;
        cluster.links.values().for_each(Proxy::sever);
        cluster.set_flows_of(cut_off, Flow::Open);
    });
    assert_eq!(revisions(&entries), Vec::from_iter(1..=30));
    let installed = cluster.nodes[cut_off].metric("blackboard_snapshots_installed_total").await;
    assert!(installed >= Some(1.0));
}

#[tokio::test]
async fn a_subscriber_leaves_a_node_that_is_cut_off_from_its_peers() {
    let (cluster, token, client) = start(proxied()).await;
    let leader = cluster.leader().await.unwrap();
    // Through one address, it cannot learn from other nodes that its own is behind.
    let backends = (0..3).map(|offset| cluster.nodes[(leader + offset) % 3].client_address);
    let balancer = Proxy::start(backends.collect()).await.unwrap();
    let subscriber = blackboard_client::Client::new(&balancer.url(), token.reveal()).unwrap();
    let mut entries = subscriber.case("A").subscribe(0);
    let (entries, ()) = tokio::join!(take(&mut entries, 3), async {
        wait_for_polls(&cluster, leader, 1.0).await;
        cluster.set_flows_of(leader, Flow::Blocked);
        fill(&client.case("A"), 1..=3).await;
    });
    assert_eq!(revisions(&entries), [1, 2, 3]);
}

#[tokio::test]
async fn subscriptions_at_one_cursor_share_a_poll_and_one_that_stalls_holds_up_no_other() {
    let (cluster, _, client) = start(alone()).await;
    let case = client.case("A");
    let [mut stalled, mut first, mut second] = [(); 3].map(|()| case.subscribe(0));
    tokio::select! {
        _ = take(&mut stalled, 1) => unreachable!("nothing is written yet"),
        () = wait_for_polls(&cluster, 0, 1.0) => {}
    }
    let (first, second, ()) = tokio::join!(take(&mut first, 3), take(&mut second, 3), async {
        fill(&case, [1]).await;
        wait_for_polls(&cluster, 0, 1.0).await;
        fill(&case, [2, 3]).await;
    });
    for entries in [first, second, take(&mut stalled, 3).await] {
        assert_eq!(revisions(&entries), [1, 2, 3]);
    }
}
