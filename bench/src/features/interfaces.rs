//! One call through each interface, and how long it took.

use std::{path::Path, process::Stdio, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use blackboard_client::{
    Client, Token,
    proto::{self, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Cluster, Http, Mcp};
use blackboard_json::{from_json::decode, spelling::message};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};
use tonic::transport::Channel;

use crate::{board::CASE, table::Feature};

pub const NAMES: [&str; 7] = ["Crate", "gRPC", "HTTP", "MCP", "Command", "Python", "Console"];
const TEXT: &str = "The parcel left the depot on Monday and has not been scanned since";
const CONSOLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients/console/timing.ts");

pub struct Interfaces {
    cluster: Cluster,
    token: Token,
    client: Client,
    stub: BlackboardClient<Channel>,
    http: Http,
    mcp: Mcp,
    python: Timer,
    console: Timer,
    calls: u64,
}

/// A process that does what a line says, and answers with the milliseconds.
struct Timer(ChildStdin, Lines<BufReader<ChildStdout>>, Child);

impl Interfaces {
    pub async fn open(cluster: Cluster, token: Token, python: &Path) -> Result<Self> {
        let url = cluster.nodes[cluster.leader().await?].url();
        let command = |program: &str, arguments: &[&str]| {
            let mut command = cluster.command(program, &token)?;
            command.args(arguments).env("BLACKBOARD_URL", &url);
            anyhow::Ok(command)
        };
        let script = include_str!("../../python/timing.py");
        Ok(Self {
            client: cluster.client_at(&url, &token),
            stub: BlackboardClient::new(Channel::from_shared(url.clone())?.connect().await?),
            http: Http::new(&url).with_token(&token),
            mcp: Mcp::start(&mut command("blackboard", &["mcp"])?).await?,
            python: Timer::start(command(&python.to_string_lossy(), &["-c", script, CASE])?)?,
            console: Timer::start(command("node", &[CONSOLE])?)?,
            calls: 0,
            cluster,
            token,
        })
    }

    pub async fn close(self) -> Result<()> {
        self.python.stop().await?;
        self.console.stop().await
    }

    /// `None` if the interface lacks the feature.
    pub async fn milliseconds(
        &mut self,
        interface: &str,
        feature: &Feature,
    ) -> Result<Option<f64>> {
        self.calls += 1;
        let number = self.calls.to_string();
        let fill =
            |it: &str| it.replace("$n", &number).replace("$case", CASE).replace("$text", TEXT);
        let (operation, json, started) =
            (feature.request.0, fill(feature.request.1), Instant::now());
        match interface {
            "Crate" | "gRPC" => {
                return self.typed(operation, &json, interface == "gRPC").await.map(Some);
            }
            "HTTP" => {
                let reply = self.http.post(&format!("/v1/{operation}"), json).await?;
                ensure!(reply.status == 200, "{}", reply.text());
            }
            "MCP" if !feature.tool.0.is_empty() => {
                self.mcp.call(feature.tool.0, fill(feature.tool.1).parse()?).await?;
            }
            "Command" => {
                let mut command = self.cluster.command("blackboard", &self.token)?;
                let output = command.args(feature.command.split(' ').map(fill)).output().await?;
                ensure!(output.status.success(), "{output:?}");
            }
            "Python" => return self.python.time(&fill(feature.python)).await.map(Some),
            "Console" if !feature.console.is_empty() => {
                return self.console.time(&fill(feature.console)).await.map(Some);
            }
            _ => return Ok(None),
        }
        Ok(Some(started.elapsed().as_secs_f64() * 1000.0))
    }
}

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        impl Interfaces {
            async fn typed(&mut self, name: &str, json: &str, is_unary: bool) -> Result<f64> {
                let bearer = format!("Bearer {}", self.token.reveal()).parse()?;
                let started;
                match name {
                    $(stringify!($name) => {
                        let request: proto::$request = decode(name, message(stringify!($request)), json.as_bytes())?;
                        started = Instant::now();
                        if is_unary {
                            let mut request = tonic::Request::new(request);
                            request.metadata_mut().insert("authorization", bearer);
                            Box::pin(self.stub.$name(request)).await?;
                        } else {
                            Box::pin(self.client.call(request)).await?;
                        }
                    })*
                    _ => bail!("there is no operation {name}"),
                }
                Ok(started.elapsed().as_secs_f64() * 1000.0)
            }
        }
    };
}

proto::with_operations!(implement);

impl Timer {
    fn start(mut command: Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Self(input, BufReader::new(output).lines(), child))
    }

    async fn time(&mut self, line: &str) -> Result<f64> {
        self.0.write_all(format!("{line}\n").as_bytes()).await?;
        Ok(self.1.next_line().await?.context("it has ended")?.parse()?)
    }

    async fn stop(self) -> Result<()> {
        let Self(input, _, mut child) = self;
        drop(input);
        ensure!(child.wait().await?.success(), "it has failed");
        Ok(())
    }
}
