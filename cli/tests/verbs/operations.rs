//! Looking after nodes from the command line.

use crate::*;

#[tokio::test]
async fn a_backup_is_checked_and_restored_with_a_word_on_what_that_undoes() {
    let (old, new) = tokio::join!(Shell::start(), Shell::start());
    old.run("publish A --expected-revision 0 --operation-id a --tool t --result 1")
        .await
        .succeeded();
    assert_eq!(old.run("backup saved --json").await.json()["status"], "written");
    assert!(old.run("backup saved").await.refused().contains("exists"));
    assert!(old.run("restore /dev/null --check").await.refused().contains("not a regular file"));
    assert!(old.run("restore saved --check").await.succeeded().starts_with("whole"));
    assert!(old.run("restore saved").await.refused().contains("in use"));
    std::fs::rename(old.cluster.folder().join("saved"), new.cluster.folder().join("saved"))
        .unwrap();
    assert!(
        new.run("restore saved").await.succeeded().contains("revocations and erasures made after")
    );
    assert_eq!(
        new.run_as("BLACKBOARD_TOKEN", old.token.reveal(), "read A --json").await.json()["revision"],
        1
    );
    assert!(new.run("compare").await.succeeded().contains("identical"));
    assert!(new.run("recover left").await.refused().contains("--accept-loss"));
    assert!(new.run("recover left --accept-loss").await.refused().contains("has a quorum"));
    assert_eq!(new.run("member lead node1").await.succeeded(), "node1 was the leader already");
    assert!(new.run("member add node2 127.0.0.1:1").await.refused().contains("stays alone"));
}

#[tokio::test]
async fn bench_measures_each_workload_and_leaves_no_application_even_when_it_is_refused() {
    let shell = Shell::start().await;
    let printed = shell.run("bench --time 500ms --agents 4 --json").await.succeeded();
    let rows: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|it| &it["workload"])),
        ["append", "append", "read", "wake-up"]
    );
    assert!(rows.iter().all(|it| it["per_second"].as_f64() > Some(0.0) && it["p99_ms"].is_f64()));
    shell.run("tenant quota default --cases 1").await.succeeded();
    assert!(shell.run("bench").await.refused().contains("quota of 1 cases"));
    assert_eq!(shell.run("application list --json").await.json()["name"], "default");
}
