//! One node, and the reasons for which it will not start.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
};

use blackboard_harness::Ports;
use tempfile::TempDir;

use crate::*;

fn place() -> (TempDir, Ports) {
    (TempDir::new().unwrap(), Ports::reserve().unwrap())
}

#[tokio::test]
async fn a_lone_node_needs_no_set_up_and_keeps_what_it_acknowledged() {
    let (data, ports) = place();
    let mut child = node(data.path(), ports.first, &[]).spawn().unwrap();
    let profile = profile(data.path()).await;
    let mode = data.path().join(Profile::FILE).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(append(&profile).await, 1);
    if cfg!(target_os = "linux") {
        assert!(TcpStream::connect(("127.0.0.2", ports.first)).is_err(), "it binds too widely");
    }
    child.kill().await.unwrap();
    let child = node(data.path(), ports.first, &[]).spawn().unwrap();
    assert_eq!(append(&profile).await, 2);
    stop(child).await;
}

#[tokio::test]
async fn a_taken_port_leaves_no_folder_behind() {
    let (parent, ports) = place();
    let data = parent.path().join("data");
    let _taken = TcpListener::bind(("127.0.0.1", ports.first)).unwrap();
    for mode in [&[][..], &["local"]] {
        let message = refusal(node(&data, ports.first, mode)).await;
        assert!(message.contains(&format!("cannot listen on 127.0.0.1:{}", ports.first)));
        assert!(!data.exists());
    }
}

#[tokio::test]
async fn a_folder_in_use_is_refused() {
    let (data, ports) = place();
    let _first = node(data.path(), ports.first, &[]).spawn().unwrap();
    let profile = profile(data.path()).await;
    assert!(refusal(node(data.path(), ports.first + 1, &[])).await.contains("in use"));
    assert_eq!(append(&profile).await, 1);
}

#[tokio::test]
async fn a_folder_of_another_kind_or_format_is_refused_and_kept() {
    let (data, ports) = place();
    let start = |mode| node(data.path(), ports.first, mode);
    let child = start(&[]).spawn().unwrap();
    let profile = profile(data.path()).await;
    append(&profile).await;
    stop(child).await;

    assert!(refusal(start(&["local"])).await.contains("another cluster"));
    assert!(refusal(start(&["--name=other"])).await.contains("belongs to the node \"node1\""));
    let file = data.path().join("identity.json");
    let identity = fs::read_to_string(&file).unwrap();
    fs::write(&file, identity.replace("\"format\": 1", "\"format\": 99")).unwrap();
    assert!(refusal(start(&[])).await.contains("format 99"));
    fs::write(&file, identity).unwrap();
    let _child = start(&[]).spawn().unwrap();
    assert_eq!(append(&profile).await, 2);
}

#[tokio::test]
async fn a_record_that_cannot_be_decoded_is_refused_and_nothing_else_changes() {
    let (data, ports) = place();
    let start = || node(data.path(), ports.first, &[]);
    let child = start().spawn().unwrap();
    let profile = profile(data.path()).await;
    append(&profile).await;
    stop(child).await;

    let replace_record = |value: &[u8]| {
        let state = rocksdb::DB::open_default(data.path().join("store/state-0")).unwrap();
        let key = blackboard_machine::keys::node();
        let before = state.get(&*key).unwrap().unwrap();
        state.put(&*key, value).and_then(|()| state.flush()).unwrap();
        before
    };
    let sound = replace_record(b"\xff");
    assert!(refusal(start()).await.contains("run the version of Blackboard that wrote it"));
    assert_eq!(replace_record(&sound), b"\xff");
    let _child = start().spawn().unwrap();
    assert_eq!(append(&profile).await, 2);
}

#[tokio::test]
async fn wrong_settings_name_their_flag_and_quote_no_secret() {
    let (data, ports) = place();
    let peers = "--peers=node1=127.0.0.1:1,node2=127.0.0.1:2";
    for (flags, cause) in [
        (&["--peers=node1"][..], "NAME=HOST:PORT"),
        (&["--name=node3", peers], "no entry for --name"),
        (&[peers, "--cluster-secret=hunter2"], "--cluster-secret"),
        (&["--admin-token=hunter2"], "--admin-token"),
        (&["--listen=0.0.0.0"], "--allow-cleartext"),
        (&["--tls=nowhere"], "--admin-token"),
        (&["--tls=nowhere", "--admin-token=hunter2"], "cannot read tls.crt"),
    ] {
        let message = refusal(node(data.path(), ports.first, flags)).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
