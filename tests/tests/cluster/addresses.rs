//! Nodes find each other by name, wherever they come back.

use std::{fs, net::Ipv4Addr, os::unix::fs::PermissionsExt};

use blackboard_harness::{Cluster, Plan, eventually, program};
use tempfile::TempDir;

use crate::fixture::*;

/// Nodes that see the file `hosts` in `folder`, and ask no name server.
async fn with_own_hosts(folder: &TempDir) -> Option<Cluster> {
    if !can_isolate() {
        return None;
    }
    fs::write(folder.path().join("nsswitch.conf"), "hosts: files\n").unwrap();
    let script = r#"mount --bind "${0%/*}/hosts" /etc/hosts &&
        mount --bind "${0%/*}/nsswitch.conf" /etc/nsswitch.conf && exec "$NODE" "$@""#;
    let wrapper = folder.path().join("node");
    fs::write(&wrapper, format!("#!/bin/sh\nexec {ISOLATE} sh -c '{script}' \"$0\" \"$@\"\n"))
        .unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let mut cluster = Plan { program: Some(wrapper), ..Plan::default() }.prepare().await.unwrap();
    // One port for all, as pods have it.
    let port = cluster.nodes[0].peer_address.port();
    let peers = cluster.nodes.iter().map(|it| format!("{0}={0}.test:{port}", it.name));
    let peers = peers.collect::<Vec<_>>().join(",");
    for node in &mut cluster.nodes {
        node.command
            .env("NODE", program("blackboard-node").unwrap())
            .env("BLACKBOARD_NODE_PEERS", &peers)
            .env("BLACKBOARD_NODE_PEER_PORT", port.to_string());
    }
    Some(cluster)
}

/// Stops the nodes and gives them other addresses on loopback. Returns the lines for a hosts file.
fn move_nodes(cluster: &mut Cluster, last_bytes: [u8; 3]) -> String {
    let mut hosts = String::new();
    for (node, last_byte) in cluster.nodes.iter_mut().zip(last_bytes) {
        node.kill();
        fs::write(&node.log_file, "").unwrap();
        let address = Ipv4Addr::new(127, 0, 0, last_byte);
        node.client_address.set_ip(address.into());
        node.metrics_address.set_ip(address.into());
        node.command.env("BLACKBOARD_NODE_LISTEN", address.to_string());
        hosts += &format!("{address} {}.test\n", node.name);
    }
    hosts
}

/// Moves the nodes, and lets names give `meanwhile` until each node has logged `complaint`.
async fn move_ahead_of_names(to: [u8; 3], meanwhile: fn(String) -> String, complaint: &str) {
    let folder = TempDir::new().unwrap();
    let Some(mut cluster) = with_own_hosts(&folder).await else { return };
    let (hosts, old_hosts) = (folder.path().join("hosts"), move_nodes(&mut cluster, [11, 12, 13]));
    fs::write(&hosts, &old_hosts).unwrap();
    cluster.start().await.unwrap();
    let token = cluster.token("researcher").await.unwrap();
    fill(&cluster.client(&token).case("A"), [1]).await;

    let new_hosts = move_nodes(&mut cluster, to);
    fs::write(&hosts, meanwhile(old_hosts)).unwrap();
    cluster.nodes.iter_mut().for_each(|node| node.start().unwrap());
    for node in &cluster.nodes {
        let of_both_peers =
            || async { node.log().lines().find(|it| it.matches(complaint).count() == 2).map(drop) };
        eventually(complaint, of_both_peers).await.unwrap();
    }
    fs::write(&hosts, new_hosts).unwrap();
    cluster.start().await.unwrap();
    fill(&cluster.client(&token).case("A"), [2]).await;
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 2);
}

#[tokio::test]
async fn a_quorum_returns_on_new_addresses_after_names_fail_to_resolve() {
    move_ahead_of_names([21, 22, 23], |_| String::new(), "dns error").await;
}

#[tokio::test]
async fn a_quorum_returns_after_nodes_swap_addresses_and_names_lag_behind() {
    move_ahead_of_names([12, 13, 11], |old| old, "answers at its address").await;
}
