//! The results of a run: medians over its rounds, held against the targets.

mod chart;
mod setting;
mod table;

use std::{collections::BTreeMap, time::Duration};

use blackboard_load::figures::{Figures, Metric};
use serde::Serialize;

use self::setting::Setting;
use crate::{
    suite::{Target, Workload},
    systems::{Programs, System},
};

#[derive(Serialize)]
pub struct Report {
    setting: Setting,
    rows: Vec<Row>,
}

/// One figure of one workload.
#[derive(Serialize)]
struct Row {
    workload: &'static str,
    title: &'static str,
    metric: Metric,
    targets: Vec<Target>,
    /// One value for each round.
    samples: BTreeMap<System, Vec<f64>>,
}

impl Report {
    pub fn new(programs: &Programs, rounds: u16, time: Duration) -> anyhow::Result<Self> {
        Ok(Self { setting: Setting::find(programs, rounds, time)?, rows: Vec::new() })
    }

    pub fn add(&mut self, workload: &Workload, system: System, figures: &Figures) {
        let Workload { name, title, targets, .. } = workload;
        for (&metric, &value) in &figures.0 {
            let known = self.rows.iter().position(|it| (it.workload, it.metric) == (name, metric));
            let index = known.unwrap_or_else(|| {
                let targets = targets.iter().filter(|it| it.0 == metric).map(|it| it.1).collect();
                self.rows.push(Row { workload: name, title, metric, targets, samples: [].into() });
                self.rows.len() - 1
            });
            self.rows[index].samples.entry(system).or_default().push(value);
        }
    }

    pub fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string_pretty(self)
    }
}

impl Row {
    fn median(&self, system: System) -> Option<f64> {
        let mut samples = self.samples.get(&system)?.clone();
        samples.sort_by(f64::total_cmp);
        Some(samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2]))
    }

    /// Half the range of the rounds, as a share of their median.
    fn spread_percent(&self, system: System) -> Option<f64> {
        let samples = self.samples.get(&system).filter(|samples| samples.len() > 1)?.iter();
        let range =
            samples.clone().copied().reduce(f64::max)? - samples.copied().reduce(f64::min)?;
        Some(50.0 * range / self.median(system).filter(|&median| median > 0.0)?)
    }

    /// How many times better Blackboard is than the best of `peers`, if they all ran.
    fn ratio(&self, peers: &[System]) -> Option<f64> {
        let ours = self.median(System::Blackboard)?;
        let against = |&peer| {
            let theirs = self.median(peer)?;
            Some(if self.metric.higher_is_better() { ours / theirs } else { theirs / ours })
        };
        peers.iter().map(against).collect::<Option<Vec<_>>>()?.into_iter().reduce(f64::min)
    }

    /// A limit holds only if it held in every round.
    fn meets(&self, target: Target) -> Option<bool> {
        let mut ours = self.samples.get(&System::Blackboard)?.iter();
        Some(match target {
            Target::Times(ratio, peers) => self.ratio(peers)? >= ratio,
            Target::AtMost(limit) => ours.all(|&value| value <= limit),
            Target::AtLeast(limit) => ours.all(|&value| value >= limit),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::BEST_PEER;

    #[test]
    fn blackboard_is_held_against_whichever_peer_is_better() {
        let samples = [
            (System::Blackboard, vec![4.0, 100.0, 3.0]),
            (System::Etcd, vec![2.0]),
            (System::Nats, vec![12.0, 20.0]),
        ];
        let row = |metric| Row {
            workload: "",
            title: "",
            metric,
            targets: Vec::new(),
            samples: samples.clone().into(),
        };
        assert_eq!(row(Metric::PerSecond).ratio(BEST_PEER), Some(0.25));
        assert_eq!(row(Metric::P50Ms).ratio(BEST_PEER), Some(0.5));
        assert_eq!(row(Metric::P50Ms).ratio(&[System::Nats, System::NatsUnsynced]), None);
        assert_eq!(row(Metric::P50Ms).meets(Target::AtMost(50.0)), Some(false));
    }
}
