//! The verdict, and the files that a run leaves.

mod page;

use std::{
    fmt,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Serialize;

use crate::{
    checkers::{Aftermath, Finding, Findings},
    history::{History, Outcome, Told, seconds},
    nemesis::Episode,
    run::Trial,
};

#[derive(Serialize)]
pub struct Verdict {
    pub trial: Trial,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    pub episodes: Vec<Episode>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Serialize)]
pub struct Tally {
    pub operations: usize,
    entries: usize,
    reads: usize,
    unknown: usize,
    deliveries: usize,
    edits: usize,
    messages: usize,
    claims: usize,
    fenced_off: usize,
    faults_in_effect: usize,
    snapshots_installed: usize,
    cross_checked_cases: usize,
    recovery_seconds: f64,
    peak_memory_mib: u64,
}

impl Verdict {
    pub fn new(
        trial: Trial,
        findings: Findings,
        history: &History,
        aftermath: Aftermath,
        snapshots_installed: usize,
        folder: &Path,
    ) -> Self {
        let count = |wanted: fn(&Outcome) -> bool| {
            history.operations.iter().filter(|it| wanted(&it.outcome)).count()
        };
        let tally = Tally {
            operations: history.operations.len(),
            entries: aftermath.replicas.iter().flatten().next().map_or(0, Vec::len),
            reads: count(|outcome| matches!(outcome, Outcome::Page { .. })),
            unknown: count(|outcome| *outcome == Outcome::Unknown),
            deliveries: history.feeds.iter().map(|feed| feed.deliveries.len()).sum(),
            edits: history.recorded_edits(),
            messages: history.post.acknowledged.len(),
            claims: history.told.iter().filter(|it| matches!(it, Told::Claimed { .. })).count(),
            fenced_off: history.fenced_off(),
            faults_in_effect: aftermath.health.episodes.iter().filter(|it| it.took_effect).count(),
            snapshots_installed,
            cross_checked_cases: findings.cross_checked,
            recovery_seconds: seconds(aftermath.recovery),
            peak_memory_mib: aftermath.health.peak_memory_mib,
        };
        let (findings, episodes) = (findings.promises, aftermath.health.episodes);
        Self { trial, tally, findings, episodes, folder: folder.to_owned() }
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.count > 0)
    }

    fn headline(&self) -> String {
        let Trial { seed, nodes, duration, .. } = &self.trial;
        let word = if self.passed() { "passed" } else { "FAILED" };
        format!("Seed {seed}, {nodes} nodes, {} s: {word}", duration.as_secs())
    }

    fn summary(&self) -> String {
        let Tally { operations, entries, reads, unknown, deliveries, edits, .. } = self.tally;
        let Tally { messages, claims, fenced_off, .. } = self.tally;
        format!(
            "{operations} operations ({entries} entries recorded, {reads} reads, {unknown} of unknown \
             outcome), {deliveries} deliveries, {edits} edits, {messages} messages and {claims} claims, \
             with {fenced_off} writes refused to former holders. {} of {} faults took effect, and {} \
             snapshots were installed. Every node took writes {:.1} s after the healing. {} cases were checked a \
             second way.",
            self.tally.faults_in_effect,
            self.episodes.len(),
            self.tally.snapshots_installed,
            self.tally.recovery_seconds,
            self.tally.cross_checked_cases,
        )
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n  {}", self.headline(), self.summary())?;
        for Finding { promise, count, violations } in self.failures() {
            writeln!(f, "  {promise}: {} (1 of {count})", violations[0].what)?;
            violations[0].proof.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        write!(f, "  {}", self.folder.join("report.html").display())
    }
}

pub fn write(verdict: &Verdict, history: &History) -> Result<()> {
    let folder = &verdict.folder;
    write_lines(&folder.join("history.jsonl"), &history.operations)?;
    write_lines(&folder.join("subscriptions.jsonl"), &history.feeds)?;
    fs::write(folder.join("verdict.json"), serde_json::to_vec_pretty(verdict)?)?;
    Ok(fs::write(folder.join("report.html"), page::render(verdict, history)?)?)
}

fn write_lines(path: &Path, items: &[impl Serialize]) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for item in items {
        serde_json::to_writer(&mut file, item)?;
        writeln!(file)?;
    }
    Ok(file.flush()?)
}
