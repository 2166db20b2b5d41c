//! One node's wall clock, shifted by libfaketime. It is the same node throughout a run, because the
//! promise is about one wrong clock, and a leader remembers a reading for a while.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use anyhow::{Context, Result};
use blackboard_harness::{Cluster, Node};
use rand::RngExt;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::time::timeout;

use super::{Episode, Fault, Nemesis, PROBE, schedule::Dice};
use crate::host;

const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;
const LEAST_SECONDS: i64 = 5;

pub struct WrongClock {
    node: usize,
    file: PathBuf,
    processes: BTreeSet<u32>,
}

impl WrongClock {
    pub fn install(cluster: &mut Cluster, node: usize) -> Result<Self> {
        let clock = Self { node, file: cluster.folder().join("clock"), processes: BTreeSet::new() };
        clock.shift(0)?;
        cluster.tls.iter().try_for_each(|it| issue_timeless_certificate(it))?;
        (cluster.nodes[node].command)
            .env("LD_PRELOAD", host::libfaketime().context("libfaketime is not installed")?)
            .env("FAKETIME_TIMESTAMP_FILE", &clock.file)
            .env("FAKETIME_CACHE_DURATION", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        Ok(clock)
    }

    pub fn note_process(&mut self, index: usize, node: &Node) {
        self.processes.extend(node.pid().filter(|_| index == self.node));
    }

    pub fn shift(&self, seconds: i64) -> Result<()> {
        let staged = self.file.with_extension("next");
        fs::write(&staged, format!("{seconds:+}\n"))?;
        Ok(fs::rename(staged, &self.file)?)
    }
}

/// A node whose clock is outside its certificate's years only stays out, which tests nothing. These
/// have rcgen's default dates, from 1975 to 4096.
fn issue_timeless_certificate(folder: &Path) -> Result<()> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "Timeless authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(["127.0.0.1".into()])?.signed_by(&key, &authority)?;
    fs::write(folder.join("ca.crt"), authority.pem())?;
    fs::write(folder.join("tls.crt"), certificate.pem())?;
    Ok(fs::write(folder.join("tls.key"), key.serialize_pem())?)
}

/// libfaketime leaves two files behind for each process that is killed.
impl Drop for WrongClock {
    fn drop(&mut self) {
        for pid in &self.processes {
            let _ = fs::remove_file(format!("/dev/shm/faketime_shm_{pid}"));
            let _ = fs::remove_file(format!("/dev/shm/sem.faketime_sem_{pid}"));
        }
    }
}

impl Nemesis {
    pub(super) fn shift_clock(&self, episode: &mut Episode, dice: &mut Dice) -> Result<()> {
        let clock = self.clock.as_ref().context("no clock can be shifted")?;
        let size = match episode.step.fault {
            Fault::ClockYears => dice.random_range(1..20) * YEAR_SECONDS,
            _ => dice.random_range(LEAST_SECONDS..60),
        };
        let seconds = if dice.random_ratio(2, 3) { size } else { -size };
        (episode.nodes, episode.detail) = (vec![clock.node], format!("{seconds:+} s"));
        clock.shift(seconds)
    }

    /// The fault has taken effect once the node itself reports a wrong time.
    pub(super) async fn watch_clock(&self, episode: &mut Episode) {
        let asked = self.cluster.nodes[episode.nodes[0]].metric("blackboard_clock_seconds");
        if !episode.took_effect
            && let Ok(Some(seconds)) = timeout(PROBE, asked).await
        {
            let error = seconds - UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
            episode.took_effect = error.abs() > LEAST_SECONDS as f64 / 2.0;
        }
    }
}
