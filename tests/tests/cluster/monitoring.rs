//! The shipped alerts and dashboard, against what a node exports.

use std::collections::BTreeSet;

use blackboard_client::Code;
use blackboard_harness::Plan;

use crate::fixture::*;

const ALERTS: &str = include_str!("../../../deploy/monitoring/alerts.yaml");
const ALERT_TESTS: &str = include_str!("../../../deploy/monitoring/alerts.test.yaml");
const DASHBOARD: &str = include_str!("../../../deploy/monitoring/dashboard.json");
const RUNBOOK: &str = include_str!("../../../docs/runbook.md");

fn words<'a>(text: &'a str, start: &str) -> BTreeSet<&'a str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    words.filter(|it| it.starts_with(start)).collect()
}

#[tokio::test]
async fn they_use_only_metrics_and_codes_that_a_node_exports() {
    let (cluster, _, client) = start(Plan { tls: true, ..Plan::default() }).await;
    assert_eq!(code(publish(&client.case("A"), 2).await), Code::Stale);
    cluster.administrator().back_up(cluster.folder().join("backup"), |_, _| {}).await.unwrap();
    let mut scraped = String::new();
    for node in &cluster.nodes {
        scraped += &node.get("/metrics").await.unwrap().1;
    }
    let exported = words(&scraped, "blackboard_");
    for file in [ALERTS, DASHBOARD] {
        let used = words(file, "blackboard_");
        assert!(used.len() > 10 && used.is_subset(&exported), "{:?}", &used - &exported);
    }
    let codes = ALERTS.split_once(r#"code=~""#).unwrap().1.split('"').next().unwrap();
    assert!(codes.split('|').all(|it| Code::from_str_name(it).is_some()), "{codes}");
    assert!(scraped.contains(&format!(r#"code="{}""#, Code::Stale.as_str_name())));
}

#[test]
fn every_alert_has_a_test_and_an_entry_in_the_runbook() {
    let after = |text: &'static str, start| {
        text.lines().filter_map(|it| it.trim().strip_prefix(start)).collect::<BTreeSet<_>>()
    };
    let alerts = after(ALERTS, "- alert: ");
    assert!(alerts.len() > 10);
    assert_eq!(alerts, after(RUNBOOK, "## "));
    assert_eq!(alerts, words(ALERT_TESTS, "Blackboard"));
}
