//! Writers and readers.

use std::{sync::Arc, time::Duration};

use blackboard_client::{
    Client,
    proto::{ReadRequest, read_request::Start},
};
use futures::future::join_all;
use rand::{RngExt, rngs::StdRng};
use tokio::time::sleep;

use super::{Recorder, payload, space::Space};
use crate::history::{Call, CaseKey, Operation, Write};

#[derive(Clone)]
pub struct Caller {
    pub client: Client,
    pub node: Option<usize>,
    pub agent: usize,
    pub space: Arc<Space>,
    pub recorder: Arc<Recorder>,
}

impl Caller {
    pub async fn keep_writing(self, mut dice: StdRng) {
        while self.recorder.goes_on() {
            let (case, revision) = self.space.busy_case(&mut dice);
            let earlier = self.space.earlier_append(self.agent, &mut dice);
            let appends = match (dice.random_range(0..20), earlier) {
                (0..3, Some(same)) => vec![same],
                // As an agent does that reads again before it retries.
                (3..5, Some((old, write, _))) if old == case => vec![(case, write, revision)],
                (5, Some((case, write, expected))) => {
                    vec![(case, Write { value: self.recorder.fresh(), ..write }, expected)]
                }
                (6..9, _) => (0..3).map(|_| (case, self.new_write(&mut dice), revision)).collect(),
                _ => vec![(case, self.new_write(&mut dice), revision)],
            };
            let send = |(case, write, expected)| {
                self.space.remember(case, write, expected);
                self.call(case, Call::Append { write, expected })
            };
            join_all(appends.into_iter().map(send)).await;
            pause(&mut dice).await;
        }
    }

    pub async fn keep_reading(self, mut dice: StdRng) {
        while self.recorder.goes_on() {
            let (case, revision) = self.space.busy_case(&mut dice);
            let page = Call::ReadAfter(dice.random_range(0..=revision));
            self.call(case, if dice.random_ratio(1, 10) { page } else { Call::ReadNewest }).await;
            pause(&mut dice).await;
        }
    }

    /// IDs come from a small range, so that cases, agents and spaces all reuse each other's.
    fn new_write(&self, dice: &mut StdRng) -> Write {
        let operation_id = dice.random_range(0..5000);
        Write { agent: self.agent, operation_id, value: self.recorder.fresh() }
    }

    async fn call(&self, case: CaseKey, call: Call) {
        let (id, start) = (self.recorder.fresh(), self.recorder.now());
        let read = |start| {
            self.client.call(ReadRequest {
                at: None,
                conversation: None,
                case_id: case.id(),
                start: Some(start),
            })
        };
        let outcome = match call {
            Call::Append { write, expected } => {
                let observation = payload::observation(case.space, write, id);
                let (case, operation_id) =
                    (self.client.case(case.id()), write.operation_id.to_string());
                case.publish(expected, operation_id, observation).await.map(payload::recorded)
            }
            Call::ReadAfter(revision) => {
                read(Start::AfterRevision(revision)).await.map(payload::page)
            }
            Call::ReadNewest => read(Start::Newest(1)).await.map(payload::page),
        };
        let (end, outcome) = (self.recorder.now(), outcome.unwrap_or_else(payload::failed));
        let operation = Operation { id, case, node: self.node, start, end, call, outcome };
        self.space.learn_from(&operation);
        self.recorder.operations.lock().push(operation);
    }
}

/// Leaves the nodes enough of a small machine to keep their timers.
async fn pause(dice: &mut StdRng) {
    sleep(Duration::from_millis(dice.random_range(0..40))).await;
}
