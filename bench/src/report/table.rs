//! The report in Markdown.

use std::collections::BTreeSet;

use blackboard_load::figures::round;
use itertools::Itertools;

use super::{Report, Row};
use crate::{
    suite::{BEST_PEER, Target},
    systems::System,
};

impl Report {
    pub fn table(&self) -> String {
        let systems: BTreeSet<_> = self.rows.iter().flat_map(|row| row.samples.keys()).collect();
        let mut lines = vec![
            format!("| Workload | Figure | {} | Target |", systems.iter().join(" | ")),
            format!("|---|---|{}---|", "--:|".repeat(systems.len())),
        ];
        for (title, rows) in &self.rows.iter().chunk_by(|row| row.title) {
            for (index, row) in rows.enumerate() {
                lines.push(format!(
                    "| {} | {} | {} | {} |",
                    if index == 0 { title } else { "" },
                    row.metric.label(),
                    systems.iter().map(|&&system| row.cell(system)).join(" | "),
                    row.targets.iter().filter_map(|&target| row.verdict(target)).join("; "),
                ));
            }
        }
        format!("{}\n\n{}\n", self.setting, lines.join("\n"))
    }
}

impl Row {
    fn cell(&self, system: System) -> String {
        let spread = self.spread_percent(system).map(|percent| format!(" ±{percent:.0}%"));
        self.median(system).map(round).unwrap_or_default() + &spread.unwrap_or_default()
    }

    fn verdict(&self, target: Target) -> Option<String> {
        let verdict = if self.meets(target)? { "met" } else { "**missed**" };
        Some(match target {
            Target::Times(wanted, peers) => {
                let name =
                    if peers == BEST_PEER { "best peer".into() } else { peers.iter().join(", ") };
                format!("{wanted}× {name}: {verdict}, {:.2}×", self.ratio(peers)?)
            }
            Target::AtMost(limit) => format!("at most {}: {verdict}", round(limit)),
            Target::AtLeast(limit) => format!("at least {}: {verdict}", round(limit)),
        })
    }
}
