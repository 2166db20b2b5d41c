//! The ways in that are not gRPC: HTTP, MCP, the runners, search and the console, on real nodes.

mod agents;
mod console;
mod exposure;
mod http;
mod manual;
mod meaning;
mod outside;
mod parity;
mod runners;
mod search;
mod tools;
mod wrapping;

use std::process::Stdio;

use blackboard_client::{Case, Client, Token};
use blackboard_harness::{Cluster, Http, Mcp, PATIENCE, Plan};
use tokio::{process::Command, time::timeout};

/// A cluster, and its agent `ann`.
struct Board {
    cluster: Cluster,
    token: Token,
}

impl Board {
    async fn start(nodes: usize) -> Self {
        let cluster = Plan { nodes, ..Plan::default() }.start().await.unwrap();
        Self { token: cluster.token("ann").await.unwrap(), cluster }
    }

    fn client(&self) -> Client {
        self.cluster.client(&self.token).with_deadline(PATIENCE)
    }

    fn main(&self) -> Case {
        self.client().case("main")
    }

    async fn other(&self, name: &str) -> Client {
        self.cluster.client(&self.cluster.token(name).await.unwrap())
    }

    fn http(&self, node: usize) -> Http {
        Http::new(self.cluster.nodes[node].url()).with_token(&self.token)
    }

    /// `/mcp`, in the conversation `chat`.
    fn mcp(&self, node: usize) -> Mcp {
        Mcp::over(&self.http(node).with("blackboard-conversation", "chat"))
    }

    /// `blackboard`, with the admin token at hand as on a laptop. `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = self.cluster.command("blackboard", &self.token).unwrap();
        command
            .args(line.split_whitespace())
            .env("BLACKBOARD_ADMIN_TOKEN", self.cluster.admin_token.reveal());
        command
    }

    async fn stdio(&self, flags: &str) -> Mcp {
        Mcp::start(&mut self.command(&format!("mcp {flags}"))).await.unwrap()
    }
}

/// What a command prints, and whether it succeeds.
async fn attempt(command: &mut Command) -> (String, bool) {
    let output =
        timeout(4 * PATIENCE, command.stdin(Stdio::null()).output()).await.unwrap().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), output.status.success())
}

async fn printed(command: &mut Command) -> String {
    let (text, has_succeeded) = attempt(command).await;
    assert!(has_succeeded, "{text}");
    text
}
