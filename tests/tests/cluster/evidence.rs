//! Evidence and deployments through the client crate, across nodes and failures.

use blackboard_client::{
    Change, Code, Entry, Error, Limits, Manifest, Member, Observation, proto::limits,
};
use blackboard_harness::{PATIENCE, Plan};
use futures::future::join_all;
use serde_json::json;

use crate::fixture::*;

#[tokio::test]
async fn a_handle_from_one_node_is_published_through_another_after_the_leaders_death() {
    let (mut cluster, ..) = start(Plan::default()).await;
    let (care, leader) =
        (tenant_with_application(&cluster, "acme").await, cluster.leader().await.unwrap());
    let (token, host) = (
        care.issue_token("researcher").await.unwrap(),
        care.issue_host_token("host").await.unwrap(),
    );
    let recorder = cluster.client_of(leader, &host).recorder("researcher", "chat");
    let captured =
        recorder.wrap("note", &json!({"id": 1}), async { Ok::<_, ()>(u64::MAX) }).await.unwrap();
    let evidence_id = captured.evidence_id.clone().unwrap();
    assert_eq!(json!(captured), json!({"result": u64::MAX, "blackboard_evidence_id": evidence_id}));

    cluster.nodes[leader].kill();
    let agent = cluster.client_of((leader + 1) % 3, &token).with_deadline(PATIENCE);
    let choose =
        |_: &[Entry]| std::future::ready(Ok::<_, Error>(Some(Change::evidence(&evidence_id))));
    let receipt = agent.in_conversation("chat").case("A").decide("look-up", choose).await.unwrap();
    // A host that has restarted, and so is in another conversation, finds its receipt.
    assert_eq!(
        agent.in_conversation("later").case("A").decide("look-up", choose).await.unwrap(),
        receipt
    );
    let entry = agent.case("A").newest().await.unwrap().unwrap();
    assert_eq!(
        (entry.revision, &*entry.author, &entry.evidence_id),
        (1, "researcher", &Some(evidence_id))
    );
    assert_eq!(entry.observation().unwrap().result::<u64>().unwrap(), u64::MAX);
}

#[tokio::test]
async fn a_failed_tool_leaves_no_evidence_and_an_uncaptured_result_still_comes_back() {
    let (cluster, ..) = start(alone()).await;
    let care = tenant_with_application(&cluster, "acme").await;
    let recorder = cluster
        .client(&care.issue_host_token("host").await.unwrap())
        .recorder("researcher", "chat");
    let index = || cluster.nodes[0].metric("blackboard_log_index");
    let before = index().await;
    assert_eq!(
        recorder.wrap("note", &(), async { Err::<u8, _>("down") }).await.unwrap_err(),
        "down"
    );
    assert_eq!(index().await, before);
    let refund = json!(recorder.wrap("refund", &(), async { Ok::<_, ()>(12) }).await.unwrap());
    assert_eq!((&refund["result"], refund.get("blackboard_evidence_id")), (&json!(12), None));
    assert!(refund["blackboard_evidence_error"].as_str().unwrap().contains("reads: true"));
}

#[tokio::test]
async fn small_writes_of_large_evidence_count_for_what_they_copy() {
    let (cluster, ..) = start(alone()).await;
    let care = tenant_with_application(&cluster, "acme").await;
    let limits = Some(Limits { observation_bytes: Some(1 << 20), ..Limits::default() });
    care.deploy(Manifest { limits, ..manifest([member("researcher")]) }).await.unwrap();
    let recorder = cluster
        .client(&care.issue_host_token("host").await.unwrap())
        .recorder("researcher", "chat");
    let large = recorder
        .capture(Observation::new("note", &(), &"x".repeat(1_000_000)).unwrap())
        .await
        .unwrap();
    let agent =
        cluster.client(&care.issue_token("researcher").await.unwrap()).in_conversation("chat");

    let mut four = write(0, "1", note(1));
    four.changes = vec![Change::evidence(&large); 4];
    assert_eq!(code(agent.call(four).await), Code::TooLarge);
    let agent = agent.without_retries();
    let publish = async |case: u32| {
        agent.case(case.to_string()).publish(0, "1", Change::evidence(&large)).await
    };
    let outcomes = join_all((0..1000).map(publish)).await;
    assert!(outcomes.iter().any(Result::is_ok));
    assert!(
        outcomes.iter().all(|it| it.as_ref().err().is_none_or(|it| it.code() == Code::Overloaded))
    );
    assert!(cluster.nodes[0].peak_memory_mib().unwrap() < 256);
}

#[tokio::test]
async fn the_largest_manifest_is_deployed_through_a_follower_and_comes_back_whole() {
    let (cluster, ..) = start(Plan::default()).await;
    let follower = cluster.client_of(cluster.follower().await.unwrap(), &cluster.admin_token);
    let name = |number: usize| format!("agent-{number:04}");
    let agent = |number| Member {
        description: "d".repeat(500),
        sends_to: (1..limits::MANIFEST_NAMES / limits::MEMBERS).map(name).collect(),
        accept_from: Vec::new(),
        ..member(&name(number))
    };
    let mut largest = manifest(Vec::from_iter((0..limits::MEMBERS).map(agent))).normalized();
    let fleet = follower.tenant("").application("fleet");
    fleet.deploy(largest.clone()).await.unwrap();
    assert_eq!(fleet.describe().await.unwrap().manifest.as_deref(), Some(&largest));
    largest.members[0].capabilities.push("one too many".into());
    assert_eq!(code(fleet.deploy(largest).await), Code::TooLarge);
}
