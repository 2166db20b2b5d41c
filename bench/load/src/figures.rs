//! What a measurement yields.

use std::{collections::BTreeMap, fmt, time::Duration};

use hdrhistogram::Histogram;
use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    PerSecond,
    P50Ms,
    P99Ms,
    CpuUs,
    MemoryMib,
    PauseMs,
    FailedCalls,
    Elections,
    Entries,
    SlowestTenthPercent,
    EarlyMemoryMib,
    RestartMs,
    CaseErasureS,
    ErasureS,
    BackupMb,
    BackupS,
    RestoreS,
    CatchUpS,
    OfFewPercent,
    ForkMs,
    MergeMs,
    ClaimsPerTask,
    AddedMs,
    IndexedPerSecond,
    OwnMemoryMib,
}

impl Metric {
    pub fn label(self) -> &'static str {
        match self {
            Self::PerSecond => "per second",
            Self::P50Ms => "p50, ms",
            Self::P99Ms => "p99, ms",
            Self::CpuUs => "CPU each, µs",
            Self::MemoryMib => "memory, MiB",
            Self::PauseMs => "pause, ms",
            Self::FailedCalls => "failed calls",
            Self::Elections => "elections",
            Self::Entries => "entries",
            Self::SlowestTenthPercent => "slowest tenth, % of the first",
            Self::EarlyMemoryMib => "memory at a tenth, MiB",
            Self::RestartMs => "restart, ms",
            Self::CaseErasureS => "erasing one case, s",
            Self::ErasureS => "erasing all, s",
            Self::BackupMb => "backup, MB",
            Self::BackupS => "backup, s",
            Self::RestoreS => "restore, s",
            Self::CatchUpS => "catch-up, s",
            Self::OfFewPercent => "% of the rate with few",
            Self::ForkMs => "fork, ms",
            Self::MergeMs => "merge, ms",
            Self::ClaimsPerTask => "claims tried for each",
            Self::AddedMs => "p50 above the crate's, ms",
            Self::IndexedPerSecond => "written and indexed, per second",
            Self::OwnMemoryMib => "memory without mapped files, MiB",
        }
    }

    pub fn higher_is_better(self) -> bool {
        matches!(
            self,
            Self::PerSecond
                | Self::IndexedPerSecond
                | Self::Entries
                | Self::SlowestTenthPercent
                | Self::OfFewPercent
        )
    }
}

#[derive(Default, Serialize)]
pub struct Figures(pub BTreeMap<Metric, f64>);

impl Figures {
    pub fn with(mut self, metric: Metric, value: f64) -> Self {
        self.0.insert(metric, value);
        self
    }

    pub fn with_latencies(self, latencies: &Latencies) -> Self {
        let ms = |quantile| latencies.0.value_at_quantile(quantile) as f64 / 1e6;
        self.with(Metric::P50Ms, ms(0.5)).with(Metric::P99Ms, ms(0.99))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|(metric, &it)| format!("{} {}", round(it), metric.label()));
        write!(f, "{}", each.format("; "))
    }
}

pub struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within its range"))
    }
}

impl Latencies {
    pub fn record(&mut self, latency: Duration) {
        self.0.record(latency.as_nanos() as u64).expect("the histogram grows as needed");
    }
}

/// Three significant digits, which is more than any of these figures holds.
pub fn round(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded as u64 {
        whole @ 1_000_000.. => format!("{} M", whole as f64 / 1e6),
        whole @ 1000.. => format!("{},{:03}", whole / 1000, whole % 1000),
        _ => rounded.to_string(),
    }
}
