//! `blackboard-node local`.

use std::{fs, net::TcpStream};

use blackboard_harness::Ports;
use tempfile::TempDir;

use crate::*;

fn pid(data: &Path, node: u16) -> Option<u32> {
    fs::read_to_string(data.join(format!("node{node}/pid"))).ok()?.trim().parse().ok()
}

fn listening(ports: &Ports) -> usize {
    (0..3).filter(|node| TcpStream::connect(("127.0.0.1", ports.first + node)).is_ok()).count()
}

#[tokio::test]
async fn it_restarts_a_dead_node_stops_them_all_and_resumes() {
    let (data, ports) = (TempDir::new().unwrap(), Ports::reserve().unwrap());
    let (data, local) = (data.path(), &["local", "--nodes=3"][..]);
    let child = node(data, ports.first, local).spawn().unwrap();
    let profile = profile(data).await;
    let urls: Vec<_> = (0..3).map(|it| format!("http://127.0.0.1:{}", ports.first + it)).collect();
    assert_eq!(profile.urls, urls.join(","));
    assert_eq!(append(&profile).await, 1);

    let victim = pid(data, 1).unwrap();
    signal(victim, Signal::KILL);
    assert_eq!(append(&profile).await, 2);
    assert_eq!(append(&Profile { urls: urls[0].clone(), ..profile.clone() }).await, 3);
    eventually("a new ID", || async { pid(data, 1).filter(|&it| it != victim) }).await.unwrap();

    stop(child).await;
    assert_eq!((listening(&ports), pid(data, 1)), (0, None));
    let message = refusal(node(data, ports.first, &["local", "--nodes=5"])).await;
    assert!(message.contains("one of 3 nodes"), "{message}");
    assert!(refusal(node(data, ports.first, &[])).await.contains("blackboard-node local"));
    let child = node(data, ports.first, local).spawn().unwrap();
    assert_eq!(append(&profile).await, 4);
    stop(child).await;
}

#[tokio::test]
async fn its_nodes_do_not_outlive_it_even_when_it_is_killed() {
    let (data, ports) = (TempDir::new().unwrap(), Ports::reserve().unwrap());
    let mut child = node(data.path(), ports.first, &["local"]).spawn().unwrap();
    profile(data.path()).await;
    assert_eq!(listening(&ports), 3);
    child.kill().await.unwrap();
    let gone = || async { (listening(&ports) == 0).then_some(()) };
    eventually("the nodes to stop", gone).await.unwrap();
}
