//! The promise *Bounded*: whatever one caller sends, or fails to read, others are still served and
//! the node's memory stays under a cap.

use std::{convert::Infallible, time::Duration};

use blackboard_client::{
    Client, Code, Cursor, Error, Observation, StreamExt, Token,
    proto::{PollRequest, WriteRequest, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Cluster, PATIENCE, Plan, eventually};
use futures::{future::join_all, stream};
use http_body_util::{BodyExt, StreamBody};
use rand::{Rng, SeedableRng, rngs::StdRng};
use tokio::{io::AsyncWriteExt, net::TcpStream, task::JoinSet};
use tonic::{
    Status,
    body::Body,
    codegen::{Bytes, Service, http},
    transport::Channel,
};

use crate::fixture::*;

const MEMORY_CAP_MIB: u64 = 256;

async fn assert_unharmed(cluster: &Cluster) {
    let bystander = cluster.client(&cluster.token("bystander").await.unwrap());
    fill(&bystander.case(format!("{:x}", rand::random::<u64>())), 1..=3).await;
    for node in &cluster.nodes {
        let memory = node.peak_memory_mib().unwrap();
        assert!(memory < MEMORY_CAP_MIB, "{} took {memory} MiB", node.name);
    }
}

/// Calls `method` with a message that claims `length` bytes. If `content` is shorter, the rest
/// never comes.
async fn raw_call(
    mut channel: Channel,
    token: Token,
    method: &str,
    length: usize,
    content: Bytes,
) -> Status {
    let header = Bytes::from([&[0][..], &(length as u32).to_be_bytes()].concat());
    let rest = stream::pending().take(usize::from(content.len() < length));
    let parts = stream::iter([header, content]).chain(rest);
    let body = StreamBody::new(parts.map(|part| Ok::<_, Infallible>(http_body::Frame::data(part))));
    let request = http::Request::post(format!("/blackboard.v1.Blackboard/{method}"))
        .header("content-type", "application/grpc")
        .header("authorization", format!("Bearer {}", token.reveal()));
    std::future::poll_fn(|cx| channel.poll_ready(cx)).await.unwrap();
    let (head, body) =
        channel.call(request.body(Body::new(body)).unwrap()).await.unwrap().into_parts();
    let trailers = body.collect().await.unwrap().trailers().cloned();
    Status::from_header_map(&trailers.unwrap_or(head.headers)).unwrap()
}

fn code_of(status: &Status) -> Code {
    Error::from_status(status).unwrap_or_else(|| panic!("{status}")).code()
}

fn sized(bytes: usize) -> Observation {
    Observation::new("dump", &0, &"x".repeat(bytes - 3)).unwrap()
}

#[tokio::test]
async fn messages_that_would_swell_nest_or_never_fit_are_refused() {
    let (cluster, token, _) = start(alone()).await;
    let channel = connect(&cluster.nodes[0]).await;
    let send = async |length, content: Bytes| {
        code_of(&raw_call(channel.clone(), token.clone(), "Write", length, content).await)
    };
    let empty_changes = Bytes::from([0x22, 0].repeat(2 << 20));
    for code in join_all((0..6).map(|_| send(4 << 20, empty_changes.clone()))).await {
        assert_eq!(code, Code::TooLarge);
    }
    // The limit on parts runs out in the middle of a number.
    let cut_number = [&[0x78, 0].repeat(39_999)[..], &[0x78, 0x80, 0x80, 0x80]].concat();
    assert_eq!(send(cut_number.len(), cut_number.into()).await, Code::TooLarge);
    // Each byte opens a group of an unknown field.
    assert_eq!(send(1 << 20, vec![0x7b; 1 << 20].into()).await, Code::Invalid);
    assert_eq!(send(u32::MAX as usize, Bytes::new()).await, Code::TooLarge);
    let deep = Observation { result_json: "[".repeat(400_000) + &"]".repeat(400_000), ..note(1) };
    let request = prost::Message::encode_to_vec(&write(0, "1", deep));
    assert_eq!(send(request.len(), request.into()).await, Code::TooLarge);
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn random_bytes_on_any_port_harm_nothing() {
    let (cluster, token, _) = start(Plan::default()).await;
    let (node, mut dice) = (&cluster.nodes[0], StdRng::seed_from_u64(1));
    let channel = connect(node).await;
    for length in 1..300 {
        let mut noise = vec![0; length];
        dice.fill_bytes(&mut noise);
        for address in [node.client_address, node.peer_address, node.metrics_address] {
            let preface = &b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[..length % 2 * 24];
            let mut connection = TcpStream::connect(address).await.unwrap();
            let _ = connection.write_all(&[preface, &noise].concat()).await;
        }
        let method = ["Write", "Read", "Poll", "Subscribe", "IssueToken"][length % 5];
        let status = raw_call(channel.clone(), token.clone(), method, length, noise.into()).await;
        assert_eq!(code_of(&status), Code::Invalid, "{status}");
    }
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn large_requests_that_never_finish_take_only_their_callers_share() {
    let (cluster, token, _) = start(alone()).await;
    allow_large_cases(&cluster).await;
    let (channel, most) = (connect(&cluster.nodes[0]).await, Bytes::from(vec![0; 3 << 20]));
    let stall = |_| raw_call(channel.clone(), token.clone(), "Write", 4 << 20, most.clone());
    let mut calls: JoinSet<_> = (0..200).map(stall).collect();
    while calls.len() > 8 {
        let refused = tokio::time::timeout(PATIENCE, calls.join_next()).await;
        assert_eq!(code_of(&refused.unwrap().unwrap().unwrap()), Code::Overloaded);
    }
    let other = cluster.client(&cluster.token("other").await.unwrap()).without_retries();
    other.case("A").publish(0, "1", sized(1 << 20)).await.unwrap();
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn large_answers_that_nobody_reads_take_only_their_callers_share() {
    let (cluster, token, client) = start(alone()).await;
    allow_large_cases(&cluster).await;
    client.case("A").publish(0, "1", sized(1 << 20)).await.unwrap();
    let endpoint = Channel::from_shared(cluster.nodes[0].url()).unwrap();
    let channel = endpoint.initial_stream_window_size(100).connect().await.unwrap();
    let stub = BlackboardClient::new(channel);
    let subscribe = async |_| stub.clone().subscribe(with(&token, from_start("A"))).await;
    let unread = join_all((0..400).map(subscribe)).await;
    assert!(unread.iter().any(Result::is_err));
    let (other, read) = (cluster.token("other").await.unwrap(), read("A"));
    let mut stub = BlackboardClient::new(connect(&cluster.nodes[0]).await);
    assert_eq!(stub.read(with(&other, read)).await.unwrap().into_inner().entries.len(), 1);
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn eight_hundred_stalled_subscribers_hold_up_no_writer_and_all_catch_up() {
    const BURST: u64 = 150;
    let (cluster, token, client) = start(alone()).await;
    let (case, endpoint) =
        (client.case("main"), Channel::from_shared(cluster.nodes[0].url()).unwrap());
    let endpoint =
        endpoint.initial_stream_window_size(1 << 14).initial_connection_window_size(1 << 30);
    let stub = BlackboardClient::new(endpoint.connect().await.unwrap());
    let subscribe = async |_| stub.clone().subscribe(with(&token, from_start("main"))).await;
    let streams = join_all((0..800).map(subscribe)).await;
    wait_for_polls(&cluster, 0, 800.0).await;
    for revision in 0..BURST {
        case.publish(revision, revision.to_string(), sized(4 << 10)).await.unwrap();
    }
    assert_unharmed(&cluster).await;
    for stream in streams {
        let (mut pages, mut seen) = (stream.unwrap().into_inner(), Vec::new());
        while seen.len() < BURST as usize {
            seen.extend(revisions(&pages.message().await.unwrap().unwrap().entries));
        }
        assert_eq!(seen, Vec::from_iter(1..=BURST));
    }
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn a_leader_is_replaced_on_slow_disks() {
    let (mut cluster, slow) = on_slow_disks().await;
    let (token, leader) = (cluster.token("writer").await.unwrap(), cluster.leader().await.unwrap());
    std::fs::write(&slow, "").unwrap();
    cluster.nodes[leader].kill();
    fill(&cluster.client(&token).with_deadline(PATIENCE).case("A"), 1..=3).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_on_slow_disks_is_refused_and_causes_no_election() {
    let (cluster, slow) = on_slow_disks().await;
    let (token, leader) = (cluster.token("flood").await.unwrap(), cluster.leader().await.unwrap());
    let term = || cluster.nodes[leader].metric("blackboard_term");
    let (term_before, client) = (term().await, cluster.client_of(leader, &token).without_retries());

    std::fs::write(&slow, "").unwrap();
    let send = async |client: &Client, case: u64| {
        client.case(case.to_string()).publish(0, "1", sized(8 << 10)).await
    };
    let outcomes = join_all((0..8000).map(|case| send(&client, case))).await;
    std::fs::remove_file(&slow).unwrap();

    let errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(errors.iter().any(|error| error.code() == Code::Overloaded));
    assert!(errors.iter().all(|error| error.is_retryable()) && errors.len() < outcomes.len());
    assert_eq!(term().await, term_before);
    let patient = cluster.client(&token).with_deadline(Duration::from_secs(30));
    eventually("the queue to drain", || async { send(&patient, 8000).await.ok() }).await.unwrap();
    for entry in agreed_entries(&cluster, &token).await {
        let outcome = outcomes.get(entry.case_id.parse::<usize>().unwrap());
        assert!(outcome.is_none_or(|it| it.as_ref().err().is_none_or(Error::may_have_applied)));
    }
    assert_unharmed(&cluster).await;
}

#[tokio::test]
async fn subscribers_that_each_look_through_the_whole_application_cause_no_election() {
    let (cluster, token, client) = start(Plan::default()).await;
    let hundred = WriteRequest { changes: vec![note(1).into(); 100], ..write(0, "1", note(1)) };
    for case in 0..50 {
        client.call(WriteRequest { case_id: case.to_string(), ..hundred.clone() }).await.unwrap();
    }
    let leader = cluster.leader().await.unwrap();
    let term = || cluster.nodes[leader].metric("blackboard_term");
    let (term_before, seeker) =
        (term().await, cluster.client_of(leader, &token).with_deadline(PATIENCE));
    let seek = async |number| {
        let cursor = Some(Cursor::prefix(format!("nothing/{number}"), 0));
        seeker.call(PollRequest { cursor, ..PollRequest::default() }).await
    };
    assert!(join_all((0..1500).map(seek)).await.iter().all(Result::is_ok));
    assert_eq!(term().await, term_before);
    assert_unharmed(&cluster).await;
}
