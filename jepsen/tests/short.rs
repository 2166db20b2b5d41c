//! A short trial of the faults that need neither root nor other programs.

use std::{fs, process::Command, sync::Mutex};

use tempfile::TempDir;

/// One trial of debug builds fills two cores, and two at once starve each other's recovery.
static ALONE: Mutex<()> = Mutex::new(());

fn pass(nodes: &str, faults: &str) {
    let _alone = ALONE.lock();
    let out = TempDir::new().unwrap();
    let ran = Command::new(env!("CARGO_BIN_EXE_blackboard-faults"))
        .args(["--duration", "20s", "--nodes", nodes, "--faults", faults, "--out"])
        .arg(out.path())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success() && said.contains("passed"), "{said}");
    for file in ["report.html", "verdict.json", "history.jsonl", "node1.log"] {
        assert!(fs::metadata(out.path().join("seed-1").join(file)).unwrap().len() > 0);
    }
}

#[test]
fn three_nodes_keep_their_promises_through_kills_damage_and_lost_replies() {
    pass("3", "kill,pause,terminate,flipped-bit,truncation,isolated-leader,dropped-replies,delay");
}

#[test]
fn five_nodes_keep_their_promises_through_partitions_and_changes_of_members() {
    pass("5", "flap,partition,bridge,one-way,wipe,rejoin,moved-leader");
}
