//! A writer, which remembers where its case stands.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    connection::{Appended, Connection, SHARED_CASE},
    ledger::{self, Ledger},
};

/// Blackboard's default cap on a case.
const APPENDS_PER_CASE: usize = 100;

pub struct Agent {
    pub connection: Arc<dyn Connection>,
    pub case: String,
    version: u64,
    appends: usize,
    bytes: usize,
    ledger: Arc<Ledger>,
}

impl Agent {
    pub fn new(connection: Arc<dyn Connection>, ledger: Arc<Ledger>, bytes: usize) -> Self {
        // Agents start at different points, so that they do not all open new cases at once.
        let appends = rand::random_range(0..APPENDS_PER_CASE);
        Self { connection, case: new_case(), version: 0, appends, bytes, ledger }
    }

    pub fn on_shared_case(self) -> Self {
        Self { case: SHARED_CASE.into(), ..self }
    }

    /// After a failed call, nobody knows how full the case is.
    pub fn abandon_case(&mut self) {
        self.appends = 0;
    }

    /// Tries until an append is recorded, and returns its fingerprint.
    pub async fn append(&mut self) -> Result<u64> {
        if self.appends.is_multiple_of(APPENDS_PER_CASE) && self.case != SHARED_CASE {
            (self.case, self.version) = (new_case(), 0);
        }
        let payload = ledger::payload(self.bytes);
        let fingerprint = ledger::fingerprint(&self.case, payload.as_bytes());
        loop {
            let (id, payload) = (rand::random(), payload.clone());
            match self.connection.append(&self.case, self.version, id, payload).await? {
                Appended::Refused { current } => self.version = current,
                Appended::Recorded { version } => {
                    (self.version, self.appends) = (version, self.appends + 1);
                    self.ledger.acknowledge(fingerprint);
                    return Ok(fingerprint);
                }
            }
        }
    }
}

fn new_case() -> String {
    format!("{:016x}", rand::random::<u64>())
}
