//! The least that a scripted model needs of an MCP client. `tests/clients` has the official ones.

use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::Http;

const REVISION: &str = "2025-11-25";

pub struct Mcp {
    transport: Transport,
    last_id: u64,
}

enum Transport {
    Http(Http),
    Stdio { child: Child, input: ChildStdin, output: Lines<BufReader<ChildStdout>> },
}

impl Mcp {
    /// A client of `/mcp`, which needs no handshake.
    pub fn over(http: &Http) -> Self {
        let http =
            http.with("content-type", "application/json").with("mcp-protocol-version", REVISION);
        Self {
            transport: Transport::Http(http.with("accept", "application/json, text/event-stream")),
            last_id: 0,
        }
    }

    /// Starts a server, which is killed when this is dropped.
    pub async fn start(command: &mut Command) -> Result<Self> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).context("they are piped")?;
        let output = BufReader::new(output).lines();
        let mut this = Self { transport: Transport::Stdio { child, input, output }, last_id: 0 };
        let client = json!({"name": "script", "version": "1"});
        this.request(
            "initialize",
            json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client}),
        )
        .await?;
        this.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        Ok(this)
    }

    /// Closes a server's input, and waits for it to end.
    pub async fn close(self) -> Result<()> {
        if let Transport::Stdio { mut child, input, .. } = self.transport {
            drop(input);
            ensure!(child.wait().await?.success());
        }
        Ok(())
    }

    pub async fn tools(&mut self) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.request("tools/list", json!({})).await?["tools"].take())?)
    }

    /// What one of the board's tools says, whether or not that is a refusal.
    pub async fn attempt(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments})).await?;
        let said: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().context("no text")?)?;
        ensure!(result["isError"] == said.get("code").is_some(), "{result}");
        Ok(said)
    }

    /// The same, but a refusal is an error.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let said = self.attempt(tool, arguments).await?;
        ensure!(said.get("code").is_none(), "{tool}: {said}");
        Ok(said)
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let mut response: Value = match &self.transport {
            Transport::Http(http) => {
                serde_json::from_slice(&http.post("/mcp", request.to_string()).await?.body)?
            }
            Transport::Stdio { .. } => {
                self.write(request).await?;
                self.read().await?
            }
        };
        response.get_mut("result").map(Value::take).with_context(|| response.to_string())
    }

    /// Sends a message to a server's input, and does not wait for an answer.
    pub async fn write(&mut self, message: Value) -> Result<()> {
        let Transport::Stdio { input, .. } = &mut self.transport else { bail!("it has no input") };
        Ok(input.write_all(format!("{message}\n").as_bytes()).await?)
    }

    /// The next message on a server's output.
    pub async fn read(&mut self) -> Result<Value> {
        let Transport::Stdio { output, .. } = &mut self.transport else {
            bail!("it has no output")
        };
        Ok(serde_json::from_str(&output.next_line().await?.context("the server ended")?)?)
    }
}
