//! `blackboard-node` as a user starts it.

mod local;
mod secrets;
mod startup;

use std::{path::Path, process::Stdio};

use blackboard_client::{Observation, Profile};
use blackboard_harness::{PATIENCE, Signal, eventually};
use rustix::process::{Pid, kill_process};
use tokio::{
    process::{Child, Command},
    time::timeout,
};

fn node(data: &Path, port: u16, mode: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blackboard-node"));
    command.env_clear().envs(std::env::var("LD_LIBRARY_PATH").map(|it| ("LD_LIBRARY_PATH", it)));
    command.args(mode).arg("--data").arg(data).arg(format!("--port={port}"));
    command.stderr(Stdio::null()).kill_on_drop(true);
    command
}

/// The one line with which a command fails.
async fn refusal(mut command: Command) -> String {
    let output = timeout(PATIENCE, command.stderr(Stdio::piped()).output()).await.unwrap().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    message
}

async fn profile(data: &Path) -> Profile {
    let file = data.join(Profile::FILE);
    eventually("the profile", || async { Profile::read(&file).ok() }).await.unwrap()
}

/// Appends to the case `A`, and returns its revision.
async fn append(profile: &Profile) -> u64 {
    let case = profile.agent().unwrap().with_deadline(PATIENCE).case("A");
    let revision = case.read(0).await.unwrap().revision;
    let note = Observation::new("note", &(), &revision).unwrap();
    case.publish(revision, revision.to_string(), note).await.unwrap().revision
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

async fn stop(mut child: Child) {
    signal(child.id().unwrap(), Signal::TERM);
    assert!(timeout(PATIENCE, child.wait()).await.unwrap().unwrap().success());
}
