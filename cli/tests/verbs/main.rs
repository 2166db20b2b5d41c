//! `blackboard` against a real node.

mod administration;
mod artifacts;
mod cases;
mod coordination;
mod deploy;
mod operations;
mod sync;

use std::process::Stdio;

use blackboard_client::Token;
use blackboard_harness::{Cluster, PATIENCE, Plan};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

struct Shell {
    cluster: Cluster,
    token: Token,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn succeeded(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out.trim_end().into()
    }

    #[track_caller]
    fn refused(self) -> String {
        assert_eq!(self.code, 1, "{self:?}");
        self.err
    }
}

impl Shell {
    async fn start() -> Self {
        let cluster = Plan { nodes: 1, ..Plan::default() }.start().await.unwrap();
        Self { token: cluster.token("researcher").await.unwrap(), cluster }
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blackboard"));
        command
            .args(line.split(' '))
            .current_dir(self.cluster.folder())
            .env_clear()
            .env("HOME", self.cluster.folder())
            .env("BLACKBOARD_URL", self.cluster.urls())
            .env("BLACKBOARD_TOKEN", self.token.reveal())
            .env("BLACKBOARD_ADMIN_TOKEN", self.cluster.admin_token.reveal());
        command
    }

    async fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line), b"").await
    }

    /// With another token in `variable`.
    async fn run_as(&self, variable: &str, token: &str, line: &str) -> Ran {
        run(self.command(line).env(variable, token), b"").await
    }
}

async fn run(command: &mut Command, input: &[u8]) -> Ran {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.kill_on_drop(true).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).await.unwrap();
    let output = timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}
