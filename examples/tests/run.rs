//! Each example checks its own outcome, and fails if it is wrong.

use std::process::Command;

fn run(program: &str) -> String {
    let output = Command::new(program).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed.into()
}

#[test]
fn the_handoff_survives_the_leaders_death() {
    let printed = run(env!("CARGO_BIN_EXE_handoff"));
    assert!(printed.contains(r#"#2 writer: draft_reply {"cites_revision":1}"#), "{printed}");
}

#[test]
fn customer_care_keeps_to_its_grants_across_a_restart_a_deployment_and_two_tenants() {
    let printed = run(env!("CARGO_BIN_EXE_customer-care"));
    for line in [
        "Your order A1001 is three days late.",
        "unchanged, at deployment 1",
        "now at deployment 2",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
}

#[test]
fn the_worker_pool_outlasts_a_dead_worker_a_frozen_one_and_its_leader() {
    let printed = run(env!("CARGO_BIN_EXE_worker-pool"));
    assert!(printed.contains("The sum is 136. Each of 31 tasks was completed once"), "{printed}");
}

#[test]
fn the_supervisor_merges_the_best_of_three_rivals_who_saw_only_their_forks() {
    let printed = run(env!("CARGO_BIN_EXE_rivals"));
    assert_eq!(printed.matches("saw no other case").count(), 3, "{printed}");
    assert!(printed.contains("Sorry: your order is late, and will arrive on Friday."), "{printed}");
}
