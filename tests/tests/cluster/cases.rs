//! Reading and writing, on a healthy cluster.

use blackboard_client::{Client, Code, Entry, Error, Limits, Observation, Token, TryStreamExt};
use blackboard_harness::{Plan, eventually};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fixture::*;

#[tokio::test]
async fn any_node_reads_what_any_node_acknowledged() {
    let (cluster, token, _) = start(Plan::default()).await;
    let cases: Vec<_> = (0..3).map(|node| cluster.client_of(node, &token).case("A")).collect();
    for revision in 1..=60 {
        publish(&cases[revision as usize % 3], revision).await.unwrap();
        for case in &cases {
            assert_eq!(case.newest().await.unwrap().unwrap().revision, revision);
        }
    }
}

#[tokio::test]
async fn reads_come_in_pages() {
    let (_cluster, _, client) = start(alone()).await;
    let case = client.case("A");
    let empty = case.read(0).await.unwrap();
    assert_eq!((empty.revision, empty.entries.len(), empty.expires_at_ms), (0, 0, None));
    fill(&case, 1..=45).await;
    let page = case.read(20).await.unwrap();
    assert_eq!(revisions(&page.entries), Vec::from_iter(21..=40));
    assert_eq!((page.revision, page.next_after_revision), (45, Some(40)));
    assert_eq!(case.read(40).await.unwrap().next_after_revision, None);
    assert_eq!(revisions(&case.read_all().await.unwrap()), Vec::from_iter(1..=45));
}

#[tokio::test]
async fn a_listing_spans_pages_and_keeps_to_its_prefix() {
    let (_cluster, _, client) = start(alone()).await;
    let ids: Vec<_> = (0..2100).map(|number| format!("orders/{number:04}")).collect();
    let all = ids.iter().map(String::as_str).chain(["orders", "orders0", "order/1"]);
    let cases: Vec<_> = all.map(|id| client.case(id)).collect();
    try_join_all(cases.iter().map(|case| publish(case, 1))).await.unwrap();
    let listed = client.cases("orders/").map_ok(|case| case.case_id).try_collect::<Vec<_>>();
    assert_eq!(listed.await.unwrap(), ids);
}

#[tokio::test]
async fn json_comes_back_as_it_was_sent() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Order {
        id: u64,
        customer: String,
    }
    let (_cluster, _, client) = start(alone()).await;
    let case = client.case("注文/1");
    let text = r#"{"z": 18446744073709551615, "a": [1.10, "é\u00e9😀"], "z": null}"#;
    let order = Order { id: u64::MAX, customer: "Zoë".into() };
    case.publish(0, "raw", Observation { result_json: text.into(), ..note(0) }).await.unwrap();
    case.publish(1, "typed", Observation::new("get", &(), &order).unwrap()).await.unwrap();
    let entries = case.read_all().await.unwrap();
    assert_eq!(entries[0].observation().unwrap().result_json, text);
    assert_eq!(entries[1].observation().unwrap().result::<Order>().unwrap(), order);
    assert_eq!(entries[1].author, "researcher");
}

#[tokio::test]
async fn a_stale_writer_learns_what_it_missed_from_any_node() {
    let (cluster, token, client) = start(Plan::default()).await;
    fill(&client.case("A"), 1..=3).await;
    for node in 0..3 {
        let case = cluster.client_of(node, &token).case("A");
        let error = case.publish(1, "late", note(0)).await.unwrap_err();
        assert_eq!((error.code(), error.current_revision), (Code::Stale, Some(3)));
        assert_eq!(revisions(&error.missed.unwrap().entries), [2, 3]);
    }
}

#[tokio::test]
async fn racing_deciders_each_see_all_that_came_before() {
    let (_cluster, _, client) = start(Plan::default()).await;
    let case = client.case("counter");
    let count = |entries: &[Entry]| {
        std::future::ready(Ok::<_, Error>(Some(note(entries.len() as u64 + 1))))
    };
    let ids: Vec<_> = (0..40).map(|agent| format!("agent-{agent}")).collect();
    let receipts = try_join_all(ids.iter().map(|id| case.decide(id, count))).await.unwrap();
    let entries = case.read_all().await.unwrap();
    assert_eq!(entries.len(), 40);
    for entry in entries {
        assert_eq!(entry.observation().unwrap().result::<u64>().unwrap(), entry.revision);
    }
    assert_eq!(case.decide(&ids[7], count).await.unwrap(), receipts[7]);
}

#[tokio::test]
async fn bad_input_gets_its_code_and_changes_nothing() {
    let (cluster, token, client) = start(alone()).await;
    let (full, long) = (client.case("full"), "x".repeat(257));
    fill(&full, 1..=100).await;
    assert_eq!(code(publish(&full, 101).await), Code::CaseFull);
    assert_eq!(code(publish(&client.case(""), 1).await), Code::Invalid);
    assert_eq!(code(publish(&client.case(&long), 1).await), Code::Invalid);
    let case = client.case("A");
    assert_eq!(code(case.publish(0, "", note(1)).await), Code::Invalid);
    let malformed = Observation { result_json: "{oops".into(), ..note(1) };
    assert_eq!(code(case.publish(0, "1", malformed).await), Code::Invalid);
    let large = Observation::new("dump", &json!({}), &"x".repeat(8 << 10)).unwrap();
    assert_eq!(code(case.publish(0, "1", large).await), Code::TooLarge);
    let stranger = cluster.client(&Token::from_random([7; 24]));
    assert_eq!(code(publish(&stranger.case("A"), 1).await), Code::Unauthenticated);
    assert_eq!(code(Client::new(&cluster.urls(), "hunter2")), Code::Unauthenticated);
    assert_eq!(code(publish(&cluster.administrator().case("A"), 1).await), Code::Denied);
    assert_eq!(code(client.tenant("mine").create().await), Code::Denied);
    assert_eq!(code(client.status().await), Code::Denied);
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 100);
}

#[tokio::test]
async fn a_case_expires_on_an_idle_cluster_and_stays_closed() {
    let (cluster, _, client) = start(Plan::default()).await;
    cluster.set_limits(Limits { case_lifetime_ms: Some(300), ..Limits::default() }).await.unwrap();
    let case = client.case("A");
    let receipt = publish(&case, 1).await.unwrap();
    assert_eq!(receipt.expires_at_ms, Some(receipt.recorded_at_ms + 300));
    let refusal = eventually("expiry", || async { case.read(0).await.err() }).await.unwrap();
    assert_eq!(refusal.code(), Code::Expired);
    assert_eq!(code(case.publish(0, "again", note(1)).await), Code::Expired);
    assert_eq!(publish(&case, 1).await.unwrap(), receipt);
}

#[tokio::test]
async fn tenants_and_applications_share_nothing() {
    let (cluster, _, default) = start(alone()).await;
    let acme = cluster.administrator().tenant("acme");
    acme.create().await.unwrap();
    let mut clients = vec![default];
    for name in ["default", "support"] {
        acme.application(name).create(Limits::default()).await.unwrap();
        let token = acme.application(name).issue_token("researcher").await.unwrap();
        clients.push(cluster.client(&token));
    }
    for (number, client) in (0..).zip(&clients) {
        let receipt = client.case("A").publish(0, "same", note(number)).await.unwrap();
        assert_eq!((receipt.revision, receipt.position), (1, 1));
        publish(&client.case(format!("own-{number}")), 1).await.unwrap();
    }
    for (number, client) in (0..).zip(&clients) {
        let entry = client.case("A").newest().await.unwrap().unwrap();
        assert_eq!(entry.observation().unwrap().result::<u64>().unwrap(), number);
        let listed = client.cases("").map_ok(|case| case.case_id).try_collect::<Vec<_>>();
        assert_eq!(listed.await.unwrap(), ["A", "main", &format!("own-{number}")]);
    }
}

#[tokio::test]
async fn metrics_count_requests_by_outcome() {
    let (cluster, _, client) = start(alone()).await;
    fill(&client.case("A"), 1..=3).await;
    client.case("A").publish(0, "late", note(0)).await.unwrap_err();
    let node = &cluster.nodes[0];
    for (code, count) in [("OK", 3.0), ("STALE", 1.0)] {
        let series = format!(r#"blackboard_requests_total{{operation="write",code="{code}"}}"#);
        assert_eq!(node.metric(&series).await, Some(count));
    }
    assert_eq!(node.get("/healthz").await.unwrap().0, 200);
}

#[tokio::test]
async fn a_write_wins_if_the_rivals_ahead_of_it_are_refused() {
    let (_cluster, _, client) = start(alone()).await;
    let (case, large) = (client.case("A"), "x".repeat(9000));
    let large = Observation::new("dump", &json!({}), &large).unwrap();
    let rivals = (0..20).map(|rival| case.publish(0, format!("rival-{rival}"), large.clone()));
    let (refused, won) = tokio::join!(biased; futures::future::join_all(rivals), publish(&case, 1));
    assert!(refused.into_iter().all(|outcome| code(outcome) == Code::TooLarge));
    assert_eq!(won.unwrap().revision, 1);
}
