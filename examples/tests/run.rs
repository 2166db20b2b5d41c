//! Each example checks its own outcome, and fails if it is wrong.

use std::process::Command;

#[test]
fn the_handoff_survives_the_leaders_death() {
    let output = Command::new(env!("CARGO_BIN_EXE_handoff")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    assert!(printed.contains(r#"#2 writer: draft_reply {"cites_revision":1}"#), "{printed}");
}
