//! Agents that wait for mail, for replies and for what they depend on.

use std::time::Duration;

use blackboard_client::{Client, Expect, Interest, NewMessage, Only, Presence};
use blackboard_harness::{Cluster, Node, PATIENCE, Plan};

use crate::fixture::*;

/// On a node that does not lead.
async fn writer(cluster: &Cluster) -> (Client, usize) {
    let (node, token) = (cluster.follower().await.unwrap(), cluster.token("writer").await.unwrap());
    (cluster.client_of(node, &token).with_deadline(PATIENCE), node)
}

#[tokio::test]
async fn an_ask_wakes_its_recipient_on_another_node_and_the_reply_wakes_the_asker() {
    let (cluster, _, researcher) = start(Plan::default()).await;
    let ((writer, node), case) = (writer(&cluster).await, researcher.case("A"));
    let presence =
        async || Vec::from_iter(researcher.agents().await.unwrap().iter().map(|it| it.presence()));
    assert_eq!(presence().await, [Presence::Working, Presence::Lost]);
    let answer = async {
        let news = writer.follower("default").wait(PATIENCE).await.unwrap().unwrap();
        let asked = news.mail[0].entry.as_ref().unwrap();
        writer.case(&asked.case_id).send(NewMessage::reply(asked.revision, "yes")).await.unwrap();
    };
    let ask = async {
        wait_for_polls(&cluster, node, 1.0).await;
        assert_eq!(presence().await, [Presence::Working, Presence::Waiting]);
        let asked = case.send(NewMessage::ask("writer", "ready?")).await.unwrap();
        case.wait_for_reply(asked.revision, PATIENCE).await.unwrap().unwrap()
    };
    assert_eq!(tokio::join!(answer, ask).1.message().unwrap().text, "yes");
    assert!(case.wait_for_reply(2, Duration::from_millis(50)).await.unwrap().is_none());

    assert_eq!(case.message(1).await.unwrap().delivered_at_ms, None);
    assert_eq!(writer.inbox().await.unwrap().len(), 1);
    assert!(writer.inbox().await.unwrap()[0].delivered_at_ms.is_some());
    writer.mark_read([1]).await.unwrap();
    assert!(
        writer.inbox().await.unwrap().is_empty()
            && case.message(1).await.unwrap().read_at_ms.is_some()
    );
}

#[tokio::test]
async fn an_agent_that_was_down_misses_nothing_and_a_plan_outlasts_the_cluster() {
    let (mut cluster, _, researcher) = start(snapshotting()).await;
    let ((writer, node), case) =
        (writer(&cluster).await, researcher.in_conversation("chat").case("A"));
    let follower = writer.follower("loop");
    follower.follow([Interest::case("A").only(Only::Path("draft".into()))]).await.unwrap();
    case.plan().set("It is late.", ["look", "write"]).await.unwrap();
    for round in 0..3 {
        traffic(&researcher, &format!("other-{round}")).await;
    }
    case.plan().mark_done(0, "found").await.unwrap();
    let first = case.artifact("draft").write(Expect::New, "one").await.unwrap().revision;
    cluster.nodes.iter_mut().for_each(Node::kill);
    cluster.start().await.unwrap();

    assert_eq!(case.plan().get().await.unwrap().next_index, Some(1));
    let news = follower.wait(Duration::ZERO).await.unwrap().unwrap();
    assert_eq!(revisions(&news.entries), [first]);
    follower.acknowledge(&news).await.unwrap();

    // What it follows can change while it waits.
    let change = async {
        wait_for_polls(&cluster, node, 1.0).await;
        traffic(&researcher, "later").await;
        follower.follow([Interest::case("B")]).await.unwrap();
        fill(&researcher.case("B"), [1]).await;
    };
    let (news, ()) = tokio::join!(follower.wait(PATIENCE), change);
    assert_eq!(news.unwrap().unwrap().entries[0].case_id, "B");
}
