//! What many tests start from.

use std::{
    fmt::Debug,
    io::{Write, stderr},
    path::PathBuf,
    process::Command,
};

use blackboard_client::{
    Application, Case, Client, Code, Cursor, Entry, Error, Grants, Limits, Manifest, Member,
    Observation, Receipt, StreamExt, Subscription, Token, TryStreamExt,
    proto::{ReadRequest, SubscribeRequest, WriteRequest},
};
use blackboard_harness::{Cluster, Node, PATIENCE, Plan, eventually};
use futures::future::try_join_all;
use serde_json::json;
use tokio::time::timeout;
use tonic::{Request, transport::Channel};

/// A running cluster, and an agent of its default application.
pub async fn start(plan: Plan) -> (Cluster, Token, Client) {
    let cluster = plan.start().await.unwrap();
    let token = cluster.token("researcher").await.unwrap();
    let client = cluster.client(&token).with_deadline(PATIENCE);
    (cluster, token, client)
}

pub fn alone() -> Plan {
    Plan { nodes: 1, ..Plan::default() }
}

pub fn proxied() -> Plan {
    Plan { proxied: true, ..Plan::default() }
}

pub fn snapshotting() -> Plan {
    Plan { snapshot_every: Some("32KiB"), ..Plan::default() }
}

/// An agent with every grant, which may write to itself, and whose tool `note` can be captured.
pub fn member(name: &str) -> Member {
    let grants = Some(Grants::all());
    Member {
        name: name.into(),
        grants,
        reading_tools: vec!["note".into()],
        sends_to: vec![name.into()],
        accept_from: vec![name.into()],
        ..Member::default()
    }
}

pub fn manifest(members: impl Into<Vec<Member>>) -> Manifest {
    Manifest { members: members.into(), ..Manifest::default() }
}

/// Creates a tenant with the application `care`, whose one agent is `researcher`.
pub async fn tenant_with_application(cluster: &Cluster, tenant: &str) -> Application {
    let tenant = cluster.administrator().with_deadline(PATIENCE).tenant(tenant);
    tenant.create().await.unwrap();
    tenant.application("care").deploy(manifest([member("researcher")])).await.unwrap();
    tenant.application("care")
}

pub fn note(number: u64) -> Observation {
    Observation::new("note", &json!({}), &number).unwrap()
}

/// Publishes `note(n)` as revision `n`, under the operation ID `n`.
pub async fn publish(case: &Case, revision: u64) -> Result<Receipt, Error> {
    case.publish(revision - 1, revision.to_string(), note(revision)).await
}

pub async fn fill(case: &Case, revisions: impl IntoIterator<Item = u64>) {
    for revision in revisions {
        assert_eq!(publish(case, revision).await.unwrap().revision, revision);
    }
}

/// Fills 16 cases under `prefix` at once, with about 40 KiB of log in all.
pub async fn traffic(client: &Client, prefix: &str) {
    let cases: Vec<_> = (0..16).map(|index| client.case(format!("{prefix}/{index}"))).collect();
    futures::future::join_all(cases.iter().map(|case| fill(case, 1..=25))).await;
}

/// Writes until no running node's log still holds the entries that it holds now.
pub async fn purge_logs(cluster: &Cluster, client: &Client, nodes: &[usize]) {
    let mut reached = 0.0;
    for &node in nodes {
        reached = cluster.nodes[node].metric("blackboard_log_index").await.unwrap().max(reached);
    }
    let purged = eventually("the logs to be purged", || async {
        traffic(client, &format!("filler-{:x}", rand::random::<u64>())).await;
        for &node in nodes {
            cluster.nodes[node]
                .metric("blackboard_purged_index")
                .await
                .filter(|&it| it > reached)?;
        }
        Some(())
    });
    purged.await.unwrap();
}

pub async fn lift_cap(cluster: &Cluster) {
    cluster.set_limits(Limits { case_observations: Some(0), ..Limits::default() }).await.unwrap();
}

pub fn revisions(entries: &[Entry]) -> Vec<u64> {
    entries.iter().map(|entry| entry.revision).collect()
}

#[track_caller]
pub fn code(result: Result<impl Debug, Error>) -> Code {
    result.unwrap_err().code()
}

pub async fn take(subscription: &mut Subscription, count: usize) -> Vec<Entry> {
    timeout(PATIENCE, subscription.take(count).try_collect()).await.unwrap().unwrap()
}

/// Every entry of the application, which all the nodes must agree on.
pub async fn agreed_entries(cluster: &Cluster, token: &Token) -> Vec<Entry> {
    let read_replica = async |node| {
        let client = cluster.client_of(node, token).with_deadline(PATIENCE);
        let mut entries = Vec::new();
        for case in client.cases("").try_collect::<Vec<_>>().await? {
            entries.extend(client.case(case.case_id).read_all().await?);
        }
        entries.sort_by_key(|entry| entry.position);
        Ok::<_, Error>(entries)
    };
    let mut replicas = try_join_all((0..cluster.nodes.len()).map(read_replica)).await.unwrap();
    let entries = replicas.pop().unwrap();
    assert!(replicas.iter().all(|replica| *replica == entries), "the replicas differ");
    assert!(entries.iter().map(|entry| entry.position).eq(1..=entries.len() as u64));
    entries
}

pub async fn wait_for_polls(cluster: &Cluster, node: usize, count: f64) {
    let polls = || cluster.nodes[node].metric("blackboard_waiting_polls");
    eventually("polls", || async { polls().await.filter(|&it| it == count) }).await.unwrap();
}

/// A new client calls whichever node answers first, which need not be the leader.
pub async fn node_with_a_poll(cluster: &Cluster) -> usize {
    let find = || async {
        let polls = cluster.nodes.iter().map(|it| it.metric("blackboard_waiting_polls"));
        futures::future::join_all(polls).await.into_iter().position(|it| it == Some(1.0))
    };
    eventually("a poll", find).await.unwrap()
}

pub async fn connect(node: &Node) -> Channel {
    Channel::from_shared(node.url()).unwrap().connect().await.unwrap()
}

pub fn with<T>(token: &Token, message: T) -> Request<T> {
    let mut request = Request::new(message);
    let value = format!("Bearer {}", token.reveal()).parse().unwrap();
    request.metadata_mut().insert("authorization", value);
    request
}

pub fn write(expected: u64, operation_id: &str, observation: Observation) -> WriteRequest {
    WriteRequest {
        case_id: "A".into(),
        operation_id: operation_id.into(),
        expected_revision: Some(expected),
        changes: vec![observation.into()],
        ..WriteRequest::default()
    }
}

pub fn read(case_id: &str) -> ReadRequest {
    ReadRequest { case_id: case_id.into(), ..ReadRequest::default() }
}

pub fn from_start(case_id: &str) -> SubscribeRequest {
    SubscribeRequest { cursor: Some(Cursor::case(case_id, 0)), conversation: None }
}

/// Runs a command with mounts of its own, which needs no root.
pub const ISOLATE: &str = "unshare --map-root-user --mount";

pub fn can_isolate() -> bool {
    let can =
        Command::new("sh").args(["-c", &format!("{ISOLATE} true")]).status().unwrap().success();
    if !can {
        // Straight to standard error, which the test runner does not hide.
        stderr().write_all(format!("skipped: this test needs `{ISOLATE}`\n").as_bytes()).unwrap();
    }
    can
}

pub async fn allow_large_cases(cluster: &Cluster) {
    let limits = Limits {
        observation_bytes: Some(1 << 20),
        case_observations: Some(0),
        ..Limits::default()
    };
    cluster.set_limits(limits).await.unwrap();
}

/// A cluster whose syncs are slow while the returned file exists.
pub async fn on_slow_disks() -> (Cluster, PathBuf) {
    let mut cluster = Plan::default().prepare().await.unwrap();
    let (library, slow) = (cluster.folder().join("slow_disk.so"), cluster.folder().join("slow"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/slow_disk.c");
    let compiled =
        Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status();
    assert!(compiled.unwrap().success());
    for node in 0..cluster.nodes.len() {
        let stuck = stuck_file(&cluster, node);
        cluster.nodes[node]
            .command
            .env("STUCK_WHILE_EXISTS", stuck)
            .env("LD_PRELOAD", &library)
            .env("SLOW_WHILE_EXISTS", &slow);
    }
    cluster.start().await.unwrap();
    (cluster, slow)
}

/// While it exists, no sync of that node's ends.
pub fn stuck_file(cluster: &Cluster, node: usize) -> PathBuf {
    cluster.folder().join(format!("stuck-{node}"))
}
