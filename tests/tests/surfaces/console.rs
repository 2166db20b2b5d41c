//! The console, in headless Chromium. The steps are in `clients/console/scenarios.ts`.

use itertools::Itertools;

use crate::{Board, outside::ROOT};

async fn run(scenario: &str, nodes: usize) {
    let board = Board::start(nodes).await;
    let pids = board.cluster.nodes.iter().map(|it| it.pid().unwrap()).join(",");
    let mut command = board.outside("node", &board.token);
    command.arg(format!("{ROOT}/tests/clients/console/scenarios.ts")).arg(scenario);
    command.env("PIDS", pids).env("LEADER", board.cluster.leader().await.unwrap().to_string());
    let settings = ["CHROMIUM", "SCREENSHOTS"];
    command.envs(settings.into_iter().filter_map(|it| Some((it, std::env::var_os(it)?))));
    // Each step has its own deadline.
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn a_token_or_the_command_signs_in_and_the_grants_hold() {
    run("signingIn", 3).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn it_stays_live_across_a_failover_and_says_when_the_cluster_is_lost() {
    run("failover", 3).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn the_slider_shows_every_tab_as_it_was() {
    run("timeTravel", 1).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn a_person_signs_off_releases_a_claim_and_answers() {
    run("deciding", 1).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn hostile_text_stays_text() {
    run("hostileText", 1).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn a_case_of_100_000_entries_makes_a_small_page() {
    run("largeCase", 1).await;
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn every_page_is_accessible_in_light_and_dark() {
    run("everyPage", 3).await;
}
