//! What was acknowledged, and the check that all of it is there.

use std::{hash::BuildHasher, time::Duration};

use anyhow::Context;
use foldhash::{HashSet, quality::FixedState};
use futures::TryStreamExt;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::connection::Deliveries;

/// How long a replay may stay silent before what it has not shown counts as lost.
const SILENCE: Duration = Duration::from_secs(20);

/// A random JSON string of `bytes` bytes, quotes included, that no system can compress much.
pub fn payload(bytes: usize) -> String {
    let mut payload = vec![0; bytes];
    rand::fill(&mut payload[..]);
    for byte in &mut payload {
        *byte = b'0' + *byte % 64;
        *byte = if *byte == b'\\' { b'z' } else { *byte };
    }
    (payload[0], payload[bytes - 1]) = (b'"', b'"');
    String::from_utf8(payload).expect("it is ASCII")
}

pub fn fingerprint(case: &str, payload: &[u8]) -> u64 {
    FixedState::default().hash_one((case, payload))
}

#[derive(Default)]
pub struct Ledger(Mutex<Vec<u64>>);

impl Ledger {
    pub fn acknowledge(&self, fingerprint: u64) {
        self.0.lock().push(fingerprint);
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    /// Reads `stored` until it has shown every acknowledged payload, in its case.
    pub async fn verify(&self, mut stored: Deliveries) -> anyhow::Result<()> {
        let mut missing: HashSet<u64> = self.0.lock().iter().copied().collect();
        while !missing.is_empty() {
            let next = timeout(SILENCE, stored.try_next()).await.unwrap_or(Ok(None))?;
            let lost = || format!("{} acknowledged appends are missing", missing.len());
            let found = next.with_context(lost)?;
            missing.remove(&found);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::{StreamExt, stream};

    use super::*;

    #[tokio::test]
    async fn a_missing_or_misplaced_append_fails_the_run() {
        let ledger = Ledger::default();
        ledger.acknowledge(fingerprint("a", b"1"));
        ledger.acknowledge(fingerprint("a", b"2"));
        let replay = |case| stream::iter([fingerprint("a", b"1"), fingerprint(case, b"2")].map(Ok));
        ledger.verify(replay("a").boxed()).await.unwrap();
        let error = ledger.verify(replay("b").boxed()).await.unwrap_err();
        assert_eq!(error.to_string(), "1 acknowledged appends are missing");
    }
}
