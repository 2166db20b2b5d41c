//! Subscribers, which now and then stall, or start again from the cursor that they saved.

use std::time::Duration;

use blackboard_client::{Cursor, StreamExt};
use rand::{RngExt, rngs::StdRng};
use tokio::time::{sleep, timeout};

use super::{callers::Caller, payload};
use crate::history::{CaseKey, Feed, Scope};

impl Caller {
    pub async fn follow(self, scope: Scope, mut dice: StdRng) {
        let space = self.space.index;
        let cursor = match scope {
            Scope::Everything => Cursor::prefix("", 0),
            Scope::OddCases => Cursor::prefix(CaseKey::ODD, 0),
            Scope::Case { number, after } => Cursor::case(CaseKey { space, number }.id(), after),
        };
        let feed = {
            let mut feeds = self.recorder.feeds.lock();
            feeds.push(Feed { space, scope, node: self.node, deliveries: Vec::new(), error: None });
            feeds.len() - 1
        };
        let mut entries = self.client.subscribe(cursor);
        while let Some(entry) = entries.next().await {
            let restart = match entry {
                Ok(entry) => {
                    let delivery = (self.recorder.now(), payload::fact(&entry));
                    self.recorder.feeds.lock()[feed].deliveries.push(delivery);
                    dice.random_ratio(1, 300)
                }
                // A subscription gives up only if its very first call fails.
                Err(error) if error.is_retryable() => true,
                Err(error) => {
                    return self.recorder.feeds.lock()[feed].error = Some(error.to_string());
                }
            };
            if restart {
                entries = self.client.subscribe(entries.cursor().clone());
            }
            if restart || dice.random_ratio(1, 300) {
                sleep(Duration::from_millis(dice.random_range(0..300))).await;
            }
        }
    }

    /// Follows one busy case after another, each for a moment.
    pub async fn follow_cases(self, mut dice: StdRng) {
        while self.recorder.goes_on() {
            let (CaseKey { number, .. }, revision) = self.space.busy_case(&mut dice);
            let scope = Scope::Case { number, after: dice.random_range(0..=revision + 2) };
            let time = Duration::from_millis(dice.random_range(100..1500));
            let _ =
                timeout(time, self.clone().follow(scope, rand::SeedableRng::from_rng(&mut dice)))
                    .await;
        }
    }
}
