//! Small file systems that really run out of space.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
    process::Stdio,
};

use blackboard_client::{Client, Code, Error, Observation, Token};
use blackboard_harness::{Cluster, PATIENCE, Plan, eventually};
use rand::distr::{Alphanumeric, SampleString};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

use crate::fixture::*;

const DISK_MIB: u64 = 256;

/// A mount that only `_holder` has, and that ends with it. Others reach it through `/proc`.
struct Disk {
    root: PathBuf,
    _holder: Child,
}

impl Disk {
    async fn at(folder: PathBuf) -> Self {
        fs::create_dir(&folder).unwrap();
        let script =
            format!(r#"mount -t tmpfs -o size={DISK_MIB}m tmpfs "$0" && echo && exec cat"#);
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"exec {ISOLATE} sh -c '{script}' "$0""#)]).arg(&folder);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        holder.stdout.as_mut().unwrap().read_u8().await.expect("the mount failed");
        let root = format!("/proc/{}/root{}", holder.id().unwrap(), folder.display());
        Self { root: root.into(), _holder: holder }
    }

    fn fill(&self) -> PathBuf {
        let filler = self.root.join("filler");
        let mut zeros = io::repeat(0).take(DISK_MIB << 21);
        let full = io::copy(&mut zeros, &mut File::create(&filler).unwrap()).unwrap_err();
        assert_eq!(full.kind(), io::ErrorKind::StorageFull);
        filler
    }
}

async fn on_small_disks(reserve: Option<&str>) -> (Cluster, Vec<Disk>, Token) {
    let (mut cluster, mut disks) = (Plan::default().prepare().await.unwrap(), Vec::new());
    for node in &mut cluster.nodes {
        let disk = Disk::at(node.folder.with_extension("disk")).await;
        node.folder = disk.root.join("data");
        node.command.env("BLACKBOARD_NODE_DATA", &node.folder);
        node.command.envs(reserve.map(|it| ("BLACKBOARD_NODE_DISK_RESERVE", it)));
        disks.push(disk);
    }
    cluster.start().await.unwrap();
    allow_large_cases(&cluster).await;
    let token = cluster.token("researcher").await.unwrap();
    (cluster, disks, token)
}

/// Publishes half a MiB that does not compress.
async fn publish_bulk(client: &Client, case: &str, revision: u64) -> Result<u64, Error> {
    let part = Alphanumeric.sample_string(&mut rand::rng(), 1 << 17);
    let bulk = Observation::new("dump", &0, &part.repeat(4)).unwrap();
    Ok(client.case(case).publish(revision - 1, revision.to_string(), bulk).await?.revision)
}

#[tokio::test]
async fn disks_that_fill_with_data_take_no_more_until_some_is_erased() {
    if !can_isolate() {
        return;
    }
    let (mut cluster, _disks, token) = on_small_disks(None).await;
    let client = cluster.client(&token);
    fill(&client.case("kept"), [1]).await;
    let mut revision = 0;
    let refusal = loop {
        match publish_bulk(&client, "bulk", revision + 1).await {
            Ok(recorded) => revision = recorded,
            Err(refusal) => break refusal,
        }
    };
    assert!(
        refusal.code() == Code::Overloaded && refusal.message.contains("nearly full"),
        "{refusal:?}"
    );
    assert_eq!(client.case("bulk").read(revision - 1).await.unwrap().revision, revision);

    cluster.administrator().tenant("").application("default").erase_case("bulk").await.unwrap();
    fill(&client.with_deadline(PATIENCE).case("kept"), [2]).await;
    for node in &mut cluster.nodes {
        let freed =
            || async { node.metric("blackboard_disk_free_bytes").await.filter(|&it| it > 200e6) };
        eventually("the space to return", freed).await.unwrap();
        assert!(node.is_running());
    }
}

#[tokio::test]
async fn a_leader_whose_disk_is_filled_gives_way_and_returns_with_nothing_lost() {
    if !can_isolate() {
        return;
    }
    // With a reserve, the cluster would refuse the writes before any sync could fail.
    let (mut cluster, disks, token) = on_small_disks(Some("0")).await;
    let (client, leader) =
        (cluster.client(&token).with_deadline(PATIENCE), cluster.leader().await.unwrap());
    let (filler, mut revision) = (disks[leader].fill(), 0);
    while cluster.nodes[leader].is_running() {
        revision = publish_bulk(&client, "A", revision + 1).await.unwrap();
    }
    assert!(cluster.nodes[leader].log().contains("No space left"));
    assert_ne!(cluster.leader().await.unwrap(), leader);
    publish_bulk(&client, "A", revision + 1).await.unwrap();

    fs::remove_file(filler).unwrap();
    cluster.start().await.unwrap();
    assert!(!cluster.nodes[leader].log().contains("the store is lost"));
    assert_eq!(
        revisions(&agreed_entries(&cluster, &token).await),
        Vec::from_iter(1..=revision + 1)
    );
}
