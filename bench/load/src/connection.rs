//! The few operations that every system under test has, and Blackboard's form of them.

use anyhow::{Context, Result};
use blackboard_client::{Client, Code, Entry, Error, Observation, Receipt, Subscription};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use tonic::async_trait;

use crate::ledger;

/// The case that many agents share. Blackboard puts no cap on a case of this name.
pub const SHARED_CASE: &str = "main";

/// The [fingerprint](crate::ledger::fingerprint) of each entry that arrives.
pub type Deliveries = BoxStream<'static, Result<u64>>;

/// A version is whatever the system compares: a revision, a key's version or a sequence number.
#[derive(Clone, Copy)]
pub enum Appended {
    Recorded { version: u64 },
    Refused { current: u64 },
}

#[async_trait]
pub trait Connection: Send + Sync {
    /// Appends if the case is at `expected`, which is 0 for a new case.
    async fn append(&self, case: &str, expected: u64, id: u64, payload: String)
    -> Result<Appended>;

    /// The fingerprint of the case's newest entry.
    async fn newest(&self, case: &str) -> Result<u64>;

    /// One resumable subscription for each of `cases`. Several may share a stream.
    async fn subscribe(&self, cases: &[String]) -> Result<Vec<Deliveries>>;
}

#[async_trait]
impl Connection for Client {
    async fn append(
        &self,
        case: &str,
        expected: u64,
        id: u64,
        payload: String,
    ) -> Result<Appended> {
        appended(self.case(case).publish(expected, id.to_string(), observation(payload)).await)
    }

    async fn newest(&self, case: &str) -> Result<u64> {
        Ok(fingerprint(self.case(case).newest().await?.context("the case is empty")?))
    }

    async fn subscribe(&self, cases: &[String]) -> Result<Vec<Deliveries>> {
        Ok(cases.iter().map(|case| deliveries(self.case(case).subscribe(0))).collect())
    }
}

pub fn observation(result_json: String) -> Observation {
    Observation { tool: "bench".into(), result_json, ..Observation::default() }
}

pub fn appended(outcome: Result<Receipt, Error>) -> Result<Appended> {
    match outcome {
        Ok(receipt) => Ok(Appended::Recorded { version: receipt.revision }),
        Err(error) => match (error.code(), error.current_revision) {
            (Code::Stale, Some(current)) => Ok(Appended::Refused { current }),
            _ => Err(error.into()),
        },
    }
}

pub fn fingerprint(entry: Entry) -> u64 {
    let result = entry.observation().map_or("", |it| &it.result_json);
    ledger::fingerprint(&entry.case_id, result.as_bytes())
}

pub fn deliveries(entries: Subscription) -> Deliveries {
    entries.map_ok(fingerprint).err_into().boxed()
}
