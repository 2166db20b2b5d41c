//! Nodes find each other by name, wherever they come back.

use std::{
    fs,
    io::{Write, stderr},
    net::Ipv4Addr,
    os::unix::fs::PermissionsExt,
    process::Command,
};

use blackboard_harness::{Cluster, Plan, eventually, program};
use tempfile::TempDir;

use crate::fixture::*;

/// Gives each node the next address from `first` on. Returns the lines for a hosts file.
fn move_nodes(cluster: &mut Cluster, first: u8) -> String {
    let peer = |node: &blackboard_harness::Node| {
        format!("{0}={0}.test:{1}", node.name, node.peer_address.port())
    };
    let peers = cluster.nodes.iter().map(peer).collect::<Vec<_>>().join(",");
    let mut hosts = String::new();
    for (node, last_byte) in cluster.nodes.iter_mut().zip(first..) {
        let address = Ipv4Addr::new(127, 0, 0, last_byte);
        node.client_address.set_ip(address.into());
        node.metrics_address.set_ip(address.into());
        node.command
            .env("BLACKBOARD_NODE_LISTEN", address.to_string())
            .env("BLACKBOARD_NODE_PEERS", &peers);
        hosts += &format!("{address} {}.test\n", node.name);
    }
    hosts
}

#[tokio::test]
async fn a_quorum_returns_on_new_addresses_after_names_fail_to_resolve() {
    let isolate = "unshare --map-root-user --mount";
    if !Command::new("sh").args(["-c", &format!("{isolate} true")]).status().unwrap().success() {
        // Straight to standard error, which the test runner does not hide.
        return writeln!(stderr(), "skipped: this test needs `{isolate}`").unwrap();
    }
    // Each node sees a hosts file of ours, and asks no name server.
    let folder = TempDir::new().unwrap();
    let [hosts, switch, wrapper] =
        ["hosts", "nsswitch.conf", "node"].map(|it| folder.path().join(it));
    fs::write(&switch, "hosts: files\n").unwrap();
    let script = r#"mount --bind "${0%/*}/hosts" /etc/hosts &&
        mount --bind "${0%/*}/nsswitch.conf" /etc/nsswitch.conf && exec "$NODE" "$@""#;
    fs::write(&wrapper, format!("#!/bin/sh\nexec {isolate} sh -c '{script}' \"$0\" \"$@\"\n"))
        .unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let mut cluster = Plan { program: Some(wrapper), ..Plan::default() }.prepare().await.unwrap();
    for node in &mut cluster.nodes {
        node.command.env("NODE", program("blackboard-node").unwrap());
    }

    fs::write(&hosts, move_nodes(&mut cluster, 11)).unwrap();
    cluster.start().await.unwrap();
    let token = cluster.token("researcher").await.unwrap();
    fill(&cluster.client(&token).case("A"), [1]).await;

    cluster.nodes.iter_mut().for_each(|node| node.kill());
    cluster.nodes.iter().for_each(|node| fs::write(&node.log_file, "").unwrap());
    let new_hosts = move_nodes(&mut cluster, 21);
    fs::write(&hosts, "").unwrap();
    cluster.nodes.iter_mut().for_each(|node| node.start().unwrap());
    for node in &cluster.nodes {
        eventually("a failed look-up", || async { node.log().find("dns error") }).await.unwrap();
    }
    fs::write(&hosts, new_hosts).unwrap();
    cluster.start().await.unwrap();
    fill(&cluster.client(&token).case("A"), [2]).await;
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 2);
}
