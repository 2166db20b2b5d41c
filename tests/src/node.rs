//! One `blackboard-node` process, and what can be done to it.

use std::{
    fs::{self, File},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, sleep, timeout},
};

use crate::{PATIENCE, eventually};

/// A paused node accepts connections and never answers.
const PROBE: Duration = Duration::from_secs(1);

pub struct Node {
    pub name: String,
    pub folder: PathBuf,
    /// Where all its runs log to.
    pub log_file: PathBuf,
    pub client_address: SocketAddr,
    pub peer_address: SocketAddr,
    pub metrics_address: SocketAddr,
    /// What [`start`](Self::start) runs. Its settings are variables, so that a test can change them.
    pub command: Command,
    pub(crate) scheme: &'static str,
    pub(crate) process: Option<Child>,
}

impl Node {
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.client_address)
    }

    /// Starts the process unless it runs. It stops by itself when the harness is gone.
    pub fn start(&mut self) -> anyhow::Result<()> {
        if !self.is_running() {
            let log = File::options().create(true).append(true).open(&self.log_file)?;
            self.process = Some(self.command.stdin(Stdio::piped()).stderr(log).spawn()?);
        }
        Ok(())
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| matches!(process.try_wait(), Ok(None)))
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// Does nothing to a process that has ended, whose ID may be another's by now.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running()
            && let Some(process) = &self.process
        {
            let _ = kill_process(Pid::from_child(process), signal);
        }
    }

    /// SIGKILL. The process is gone when this returns.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// SIGTERM, and the wait for the process to end.
    pub async fn stop(&mut self) -> anyhow::Result<ExitStatus> {
        self.signal(Signal::TERM);
        self.exit().await
    }

    /// Waits for the process to end by itself.
    pub async fn exit(&mut self) -> anyhow::Result<ExitStatus> {
        let deadline = Instant::now() + PATIENCE;
        while self.is_running() && Instant::now() < deadline {
            sleep(Duration::from_millis(5)).await;
        }
        let status = self.process.as_mut().context("it never started")?.try_wait()?;
        status.with_context(|| format!("{} keeps running", self.name))
    }

    /// Kills the process and removes its data, as the loss of a volume would.
    pub fn wipe(&mut self) -> anyhow::Result<()> {
        self.kill();
        Ok(fs::remove_dir_all(&self.folder)?)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log_file).unwrap_or_default()).into_owned()
    }

    /// The status code and the body of a page on the metrics port.
    pub async fn get(&self, path: &str) -> Option<(u16, String)> {
        let fetch = async {
            let mut stream = TcpStream::connect(self.metrics_address).await.ok()?;
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.ok()?;
            let mut response = String::new();
            stream.read_to_string(&mut response).await.ok()?;
            let (head, body) = response.split_once("\r\n\r\n")?;
            Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
        };
        timeout(PROBE, fetch).await.ok()?
    }

    /// The value of one series, named as it is in `/metrics`.
    pub async fn metric(&self, series: &str) -> Option<f64> {
        let (_, page) = self.get("/metrics").await?;
        page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// The term in which it leads, if it says that it does.
    pub async fn leading_term(&self) -> Option<u64> {
        self.metric("blackboard_leader").await.filter(|&leads| leads == 1.0)?;
        Some(self.metric("blackboard_term").await? as u64)
    }

    /// The most memory that the running process has had resident, as Linux counts it.
    pub fn peak_memory_mib(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()?)).ok()?;
        let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
        Some(kib.parse::<u64>().ok()? / 1024)
    }

    pub async fn is_ready(&self) -> bool {
        matches!(self.get("/readyz").await, Some((200, _)))
    }

    pub async fn ready(&self) -> anyhow::Result<()> {
        let what = format!("{} to be ready", self.name);
        eventually(&what, || async { self.is_ready().await.then_some(()) }).await
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {}\n{}", self.name, lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}
