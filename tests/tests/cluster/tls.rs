//! TLS for clients, mutual TLS between peers, and certificates that change under running nodes.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use blackboard_client::{Client, Code};
use blackboard_harness::{
    Cluster, Node, PATIENCE, Plan, eventually, make_secrets, program, remains::files_holding,
};
use tokio::net::TcpStream;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::fixture::*;

fn encrypted() -> Plan {
    Plan { tls: true, ..snapshotting() }
}

fn secrets(cluster: &Cluster, name: &str) -> PathBuf {
    make_secrets(&program("blackboard-node").unwrap(), &cluster.folder().join(name)).unwrap()
}

async fn logged(node: &Node, text: &str, times: usize) {
    eventually(text, || async { (node.log().matches(text).count() >= times).then_some(()) })
        .await
        .unwrap();
}

#[tokio::test]
async fn a_cluster_fails_over_and_restores_a_wiped_node_over_tls() {
    let (mut cluster, token, client) = start(encrypted()).await;
    let mut entries = client.case("A").subscribe(0);
    fill(&client.case("A"), 1..=3).await;
    purge_logs(&cluster, &client, &[0, 1, 2]).await;
    let leader = cluster.leader().await.unwrap();
    cluster.nodes[leader].wipe().unwrap();
    fill(&client.case("A"), 4..=6).await;
    cluster.start().await.unwrap();
    assert_eq!(revisions(&take(&mut entries, 6).await), [1, 2, 3, 4, 5, 6]);
    assert!(cluster.nodes[leader].log().contains("received a snapshot"));
    agreed_entries(&cluster, &token).await;
}

#[tokio::test]
async fn a_client_that_cannot_trust_the_node_is_told_why_and_a_silent_one_holds_up_nobody() {
    let (cluster, token, client) = start(Plan { nodes: 1, ..encrypted() }).await;
    let (node, token) = (&cluster.nodes[0], token.reveal());
    let _silent = TcpStream::connect(node.client_address).await.unwrap();
    fill(&client.case("A"), [1]).await;
    let foreign =
        Client::with_ca_file(&node.url(), token, secrets(&cluster, "other").join("ca.crt"));
    let plain = Client::new(&format!("http://{}", node.client_address), token);
    for (client, advice) in [(foreign, "BLACKBOARD_CA_FILE"), (plain, "https://")] {
        let error = client
            .unwrap()
            .with_deadline(Duration::from_secs(2))
            .case("A")
            .read(0)
            .await
            .unwrap_err();
        assert!(error.code() == Code::Unavailable && error.message.contains(advice), "{error}");
    }
    let not_pem = Client::with_ca_file(&node.url(), token, &node.log_file);
    assert_eq!(code(not_pem), Code::Invalid);
}

#[tokio::test]
async fn the_peer_port_answers_only_a_certificate_of_the_clusters_authority() {
    let (mut cluster, _, client) = start(encrypted()).await;
    let (ours, foreign) = (cluster.tls.clone().unwrap(), secrets(&cluster, "other"));
    let read = |folder: &Path, name| fs::read(folder.join(name)).unwrap();
    for (shown, answered) in [(Some(&ours), true), (Some(&foreign), false), (None, false)] {
        let mut tls =
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(&ours, "ca.crt")));
        if let Some(folder) = shown {
            tls =
                tls.identity(Identity::from_pem(read(folder, "tls.crt"), read(folder, "tls.key")));
        }
        let port =
            Channel::from_shared(format!("https://{}", cluster.nodes[0].peer_address)).unwrap();
        let mut health = HealthClient::new(port.tls_config(tls).unwrap().connect_lazy());
        // The port has no such service, and says so only to those whom it has let in.
        let status = health.check(HealthCheckRequest::default()).await.unwrap_err();
        assert_eq!(status.code() == tonic::Code::Unimplemented, answered, "{status}");
    }

    // The cluster's secret is not enough, either for the one who calls or the one who is called.
    fill(&client.case("needle"), [1]).await;
    fs::write(foreign.join("ca.crt"), [read(&ours, "ca.crt"), read(&foreign, "ca.crt")].concat())
        .unwrap();
    let node = &mut cluster.nodes[2];
    node.wipe().unwrap();
    node.command.env("BLACKBOARD_NODE_PEER_TLS", &foreign);
    node.start().unwrap();
    logged(node, "waiting for node1", 1).await;
    fill(&client.case("needle"), 2..=20).await;
    assert!(!node.is_ready().await);
    assert_eq!(files_holding(&node.folder, "needle"), [""; 0]);
    logged(&cluster.nodes[1], "a TLS handshake failed: invalid peer certificate", 1).await;
}

#[tokio::test]
async fn running_nodes_take_up_a_new_authority_and_keep_the_old_while_the_files_are_broken() {
    let (mut cluster, token, client) = start(encrypted()).await;
    let (live, next) = (cluster.tls.clone().unwrap(), secrets(&cluster, "next"));
    let replace = |name| fs::rename(next.join(name), live.join(name)).unwrap();
    let old_authority = cluster.folder().join("old.crt");
    fs::copy(live.join("ca.crt"), &old_authority).unwrap();
    let old_client = |cluster: &Cluster| {
        Client::with_ca_file(&cluster.urls(), token.reveal(), &old_authority).unwrap()
    };

    replace("tls.crt");
    for node in &cluster.nodes {
        logged(node, "tls.key does not go with tls.crt", 1).await;
        logged(node, "peers that trust ca.crt would refuse tls.crt", 1).await;
    }
    fill(&old_client(&cluster).case("A"), [1]).await;
    replace("ca.crt");
    replace("tls.key");
    for node in &cluster.nodes {
        logged(node, "loaded a new certificate", 2).await;
    }
    assert_eq!(
        code(old_client(&cluster).with_deadline(Duration::from_secs(1)).identify().await),
        Code::Unavailable
    );

    // It has only the new files, so its peers and the first client must use those to reach it.
    let leader = cluster.leader().await.unwrap();
    cluster.nodes[leader].kill();
    cluster.start().await.unwrap();
    cluster.nodes[(leader + 1) % 3].kill();
    fill(&client.with_deadline(PATIENCE).case("A"), [2]).await;
}
