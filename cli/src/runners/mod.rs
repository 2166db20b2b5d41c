//! Starting a model's turn: `watch --exec` and `work`, which run a user's command.
//!
//! The shell gets only the user's own text. Whatever comes from the board goes to standard input.

pub mod watch;
pub mod work;

use std::{
    process::{ExitStatus, Stdio},
    time::Duration,
};

use blackboard_client::{Code, Error, Profile, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    time::timeout,
};

use crate::children;

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// A command that acts as the agent. With the URL set, it looks for no profile, and so for no other token.
fn shell_command(line: &str, profile: &Profile, conversation: &str) -> Command {
    let mut command = children::command("sh", profile);
    let agent = Profile { host_token: None, admin_token: None, ..profile.clone() };
    command.args(["-c", line]).envs(agent.variables()).env("BLACKBOARD_CONVERSATION", conversation);
    command
}

/// A command, with all the processes that it starts.
struct Running {
    child: Child,
    group: Pid,
}

impl Running {
    fn start(command: &mut Command, input: &impl Serialize) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).process_group(0).spawn();
        let mut child = child
            .map_err(|it| Error::new(Code::Invalid, format!("cannot start the command: {it}")))?;
        let mut stdin = child.stdin.take().expect("it is piped");
        let line = serde_json::to_string(input).expect("reports are plain data") + "\n";
        // A command need not read it.
        tokio::spawn(async move { stdin.write_all(line.as_bytes()).await });
        let group =
            child.id().and_then(|it| Pid::from_raw(it as i32)).expect("nothing has waited for it");
        Ok(Self { child, group })
    }

    /// A command that the shell cannot run would fail for all news and every task, so that is an error.
    async fn status(&mut self) -> Result<ExitStatus> {
        match self.child.wait().await.expect("it is this process's child") {
            status if matches!(status.code(), Some(126 | 127)) => Err(Error::new(
                Code::Invalid,
                format!(
                    "the command, or one that it calls, cannot be run ({status}); check --exec"
                ),
            )),
            status => Ok(status),
        }
    }

    async fn stop(mut self) {
        let _ = kill_process_group(self.group, Signal::TERM);
        let _ = timeout(GRACE, self.has_ended()).await;
        let _ = kill_process_group(self.group, Signal::KILL);
        let _ = self.child.wait().await;
    }

    /// The shell ends at once, and those that it started may need longer to clean up.
    async fn has_ended(&mut self) {
        let _ = self.child.wait().await;
        while rustix::process::test_kill_process_group(self.group).is_ok() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

/// Repeats a call through any outage.
async fn persistently<T, F: IntoFuture<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    loop {
        match call().await {
            Err(error) if error.is_retryable() => {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            outcome => return outcome,
        }
    }
}
