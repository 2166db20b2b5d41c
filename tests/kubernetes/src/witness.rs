//! A pod that counts up in one case, through the Service, and subscribes to it. Its logs are the record.

use std::{fmt, ops::RangeInclusive};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Deserializer, Value};

use crate::namespace::{Namespace, eventually, output};

/// Enough writes to show that they flow.
const PROGRESS: usize = 10;

pub struct Witness<'a>(&'a Namespace);

/// When each of the writer's calls ended, in milliseconds, and its answer.
pub struct Calls(Vec<(u64, Value)>);

#[derive(Debug, Deserialize)]
struct Observation {
    revision: usize,
    result: usize,
}

#[derive(Deserialize)]
struct Page {
    observations: Vec<Observation>,
}

impl<'a> Witness<'a> {
    pub fn start(namespace: &'a Namespace) -> Result<Self> {
        let pod = include_str!("witness.yaml")
            .replace("{IMAGE}", &namespace.image)
            .replace("{NAMESPACE}", &namespace.name)
            .replace("{TOKEN}", &namespace.operate("token witness --application default")?);
        output(namespace.command("create -f -").stdin(pod))?;
        namespace.kubectl("wait pod/witness --for=condition=Ready --timeout=5m")?;
        Ok(Self(namespace))
    }

    /// All calls so far, once further writes have passed.
    pub fn progress(&self) -> Result<Calls> {
        let before = self.calls()?.acknowledged();
        eventually(|| {
            let calls = self.calls()?;
            ensure!(calls.acknowledged() >= before + PROGRESS, "stuck: {:?}", calls.0.last());
            Ok(calls)
        })
    }

    /// Returns how many writes there were.
    pub fn stop_and_check(&self) -> Result<usize> {
        self.run("touch /tmp/stop")?;
        eventually(|| self.run("test -e /tmp/stopped"))?;
        let receipts = self.calls()?.0.into_iter().filter_map(|it| it.1["revision"].as_u64());
        let receipts = Vec::from_iter(receipts);
        ensure!(receipts.iter().copied().eq(1..=receipts.len() as u64), "receipts: {receipts:?}");
        let stored = self.stored()?;
        ensure!(stored == receipts.len(), "{} acknowledged, {stored} stored", receipts.len());
        eventually(|| {
            let delivered = count_up(parse(&self.0.kubectl("logs witness -c subscriber")?)?)?;
            ensure!(delivered == stored, "{stored} stored, {delivered} delivered");
            Ok(stored)
        })
    }

    /// Returns how many writes came back, which must be within `expected`.
    pub fn check_restored(
        &self,
        expected: RangeInclusive<usize>,
        old_history: &str,
    ) -> Result<usize> {
        let stored = self.stored()?;
        ensure!(expected.contains(&stored), "{stored} writes came back, and not {expected:?}");
        for number in [1, stored + 1] {
            let receipt: Value = serde_json::from_str(&self.run(&format!(
                "blackboard publish main --expected-revision {} --operation-id write-{number} \
                 --tool count --result {number} --json",
                number - 1
            ))?)?;
            ensure!(receipt["revision"] == number, "write {number} got {receipt}");
        }
        let resumed = self.run(&format!("blackboard watch main --count 1 --history {old_history}"));
        let refusal = resumed.err().context("a cursor from before the restore was accepted")?;
        ensure!(refusal.to_string().contains("HISTORY_CHANGED"), refusal);
        Ok(stored)
    }

    fn stored(&self) -> Result<usize> {
        let pages: Vec<Page> = parse(&self.run("blackboard read main --all --json")?)?;
        count_up(pages.into_iter().flat_map(|it| it.observations).collect())
    }

    fn calls(&self) -> Result<Calls> {
        parse(&self.0.kubectl("logs witness -c writer")?).map(Calls)
    }

    fn run(&self, command: &str) -> Result<String> {
        self.0.kubectl(&format!("exec witness -c writer -- {command}"))
    }
}

impl Calls {
    pub fn since(mut self, earlier: &Self) -> Self {
        Self(self.0.split_off(earlier.0.len()))
    }

    pub fn failures(&self) -> Vec<&Value> {
        self.0.iter().map(|it| &it.1).filter(|it| it["status"] != "recorded").collect()
    }

    pub fn acknowledged(&self) -> usize {
        self.0.len() - self.failures().len()
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = self.0.iter().filter(|it| it.1["status"] == "recorded").map(|it| it.0);
        let gap = times.clone().zip(times.skip(1)).map(|(a, b)| b.saturating_sub(a)).max();
        let (writes, failed, gap) = (self.acknowledged(), self.failures().len(), gap.unwrap_or(0));
        write!(f, "{writes} writes, {failed} failed calls, longest gap {gap} ms")
    }
}

fn parse<T: for<'de> Deserialize<'de>>(lines: &str) -> Result<Vec<T>> {
    let values = Deserializer::from_str(lines).into_iter().collect::<Result<_, _>>();
    values.with_context(|| format!("in the output that ends with {:?}", lines.lines().last()))
}

/// How many there are, if none is missing, doubled or out of place.
fn count_up(observations: Vec<Observation>) -> Result<usize> {
    for (found, number) in observations.iter().zip(1..) {
        ensure!(found.revision == number && found.result == number, "{number} is {found:?}");
    }
    Ok(observations.len())
}
