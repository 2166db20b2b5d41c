//! A peer's three servers, on loopback and in a temporary folder.

use std::{
    fs::File,
    path::Path,
    process::{Child, Command},
};

use anyhow::{Context, Result};
use blackboard_harness::{Ports, Signal, make_secrets, program};
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

pub struct Certificates {
    pub authority: String,
    pub certificate: String,
    pub key: String,
}

pub struct Processes {
    /// The same kind of certificate as Blackboard gets, if the measurement is with TLS.
    pub tls: Option<Certificates>,
    children: Vec<Child>,
    folder: TempDir,
    ports: Ports,
}

impl Processes {
    pub fn new(tls: bool) -> Result<Self> {
        let folder = TempDir::with_prefix("blackboard-bench-")?;
        let tls =
            tls.then(|| make_secrets(&program("blackboard-node")?, folder.path())).transpose()?;
        let tls = tls.map(|folder| {
            let [authority, certificate, key] =
                ["ca.crt", "tls.crt", "tls.key"].map(|it| folder.join(it).display().to_string());
            Certificates { authority, certificate, key }
        });
        Ok(Self { tls, children: Vec::new(), folder, ports: Ports::reserve()? })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn client_address(&self, node: usize) -> String {
        format!("127.0.0.1:{}", usize::from(self.ports.first) + node)
    }

    pub fn peer_address(&self, node: usize) -> String {
        self.client_address(20 + node)
    }

    pub fn spawn(&mut self, command: &mut Command) -> Result<()> {
        let log = File::create(self.folder().join(format!("{}.log", self.children.len())))?;
        let child = command.current_dir(self.folder()).stdout(log.try_clone()?).stderr(log).spawn();
        self.children.push(child.with_context(|| format!("{:?}", command.get_program()))?);
        Ok(())
    }

    pub fn pids(&self) -> Vec<u32> {
        self.children.iter().map(Child::id).collect()
    }

    /// A child is reaped only on drop, so its ID cannot be another process's.
    pub fn signal(&self, node: usize, signal: Signal) {
        let _ = kill_process(Pid::from_child(&self.children[node]), signal);
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        for child in &mut self.children {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
