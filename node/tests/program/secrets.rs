//! From `blackboard-node secrets` to a node that serves, with nothing but what it wrote.

use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt};

use blackboard_client::Profile;
use blackboard_harness::{PATIENCE, Ports};
use tempfile::TempDir;
use tokio::process::Command;

use crate::*;

fn secrets(folder: &Path, flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blackboard-node"));
    command.arg("secrets").arg(folder).args(flags).stdout(Stdio::null());
    command
}

#[tokio::test]
async fn the_folder_runs_a_node_and_renewing_it_changes_only_the_certificate() {
    let (parent, ports) = (TempDir::new().unwrap(), Ports::reserve().unwrap());
    let folder = parent.path().join("Ann's $HOME");
    let flags = ["--hosts=localhost,*.nodes.example", &format!("--port={}", ports.first)];
    assert!(secrets(&folder, &flags).status().await.unwrap().success());
    let files = ["tls/tls.crt", "tls/tls.key", "tls/ca.crt", "ca.key", "node.env", "profile.env"];
    let contents = || files.map(|name| fs::read_to_string(folder.join(name)).unwrap());
    let first = contents();
    assert!(secrets(&folder, &flags).status().await.unwrap().success());
    for (index, (before, after)) in first.iter().zip(contents()).enumerate() {
        assert_eq!(*before == after, index >= 2, "{}", files[index]);
        assert_eq!(
            folder.join(files[index]).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    // As an editor on Windows would save them.
    for (name, content) in files.iter().zip(contents()).take(3) {
        fs::write(folder.join(name), format!("\u{feff}{}", content.replace('\n', "\r\n"))).unwrap();
    }
    let mut command = node(&parent.path().join("data"), ports.first, &[]);
    command.envs(first[4].lines().filter_map(|line| line.split_once('=')));
    let _node = command.arg("--tls").arg(folder.join("tls")).spawn().unwrap();
    let operator = Profile::read(&folder.join(Profile::FILE)).unwrap().administrator().unwrap();
    operator.with_deadline(PATIENCE).tenant("acme").create().await.unwrap();

    fs::write(folder.join("ca.key"), &first[1]).unwrap();
    assert!(refusal(secrets(&folder, &flags)).await.contains("not the key of ca.crt"));
    fs::remove_file(folder.join("ca.key")).unwrap();
    assert!(refusal(secrets(&folder, &flags)).await.contains("ca.key is missing"));
    assert!(refusal(secrets(&folder, &["--hosts=a:7464"])).await.contains("without a port"));
    assert!(refusal(secrets(&folder, &["--kubernetes=a.b"])).await.contains("namespace's name"));
}

#[tokio::test]
async fn a_renewed_certificate_keeps_the_hosts_that_the_renewal_does_not_name() {
    let folder = TempDir::new().unwrap();
    let renew = async |hosts| {
        assert!(secrets(folder.path(), &["--hosts", hosts]).status().await.unwrap().success());
        let pem = fs::read(folder.path().join("tls/tls.crt")).unwrap();
        let (_, pem) = x509_parser::pem::parse_x509_pem(&pem).unwrap();
        let certificate = pem.parse_x509().unwrap();
        let names = &certificate.subject_alternative_name().unwrap().unwrap().value.general_names;
        names.iter().map(ToString::to_string).collect::<BTreeSet<_>>()
    };
    let first = renew("a.example,*.b.example,192.0.2.1,2001:db8::1").await;
    let second = renew("c.example").await;
    assert!(second.is_superset(&first) && second.len() == first.len() + 1, "{second:?}");
}
