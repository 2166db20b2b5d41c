//! Workers that wait for the next task.
//!
//! Those who would take the same tasks stand in one line. Only its first watches the case, and claims
//! only while more tasks are ready than claims are on their way. So one new task costs each node one
//! claim, however many wait.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use blackboard_machine::{self as machine, ApplicationId, Caller, Command};
use blackboard_proto::{Checked, Error, Operation, Outcome};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::{Service, quotas, wakeups::Topic};

/// An application, a case and some capabilities.
type Wanted = (ApplicationId, String, Vec<String>);

#[derive(Default)]
pub struct Lines(Mutex<HashMap<Wanted, Weak<Line>>>);

#[derive(Default)]
struct Line {
    first: tokio::sync::Mutex<()>,
    claims_on_their_way: watch::Sender<u64>,
}

/// Counts one of those for as long as it lasts.
struct OnItsWay(Arc<Line>);

impl Service {
    pub(super) async fn claim_when_ready(&self, caller: &Caller, checked: Checked) -> Outcome {
        let Operation::Write(write) = checked.operation() else {
            unreachable!("a claim is a write")
        };
        let deadline =
            Instant::now() + Duration::from_millis(checked.operation().patience_ms().into());
        let look = || self.read(|view| machine::claimable(view, caller, write))?;
        let rehearse = || {
            let command = Command::request(caller.id(), checked.clone());
            self.read(|view| machine::rehearse(view, caller, &command))
        };
        // A receipt, or any refusal but the lack of a task, need not wait.
        let mut rights = self.wakeups.watch_tenant(caller.tenancy().0);
        rights.mark_unchanged();
        let capabilities = match look() {
            Ok(it) if !it.is_recorded && (it.ready > 0 || finds_none(&rehearse()?)) => {
                it.capabilities
            }
            _ => return self.write(caller, checked).await,
        };
        let application = caller.application()?;
        let mut wanted = (application, write.case_id.clone(), capabilities);
        let _slot = quotas::stream(&self.poll_slots, caller, "waits")?;
        let mut line = self.lines.join(wanted.clone());
        loop {
            let turn = async {
                let _waiting = self.cluster.callers.note_wait(caller);
                let (_first, mut on_their_way) =
                    (line.first.lock().await, line.claims_on_their_way.subscribe());
                loop {
                    let watch = self.wakeups.watch(application, Topic::Case(&write.case_id));
                    self.check_serving()?;
                    let taken = *on_their_way.borrow_and_update();
                    if look().map_or(true, |it| it.ready > taken || it.is_recorded) {
                        return Ok::<_, Error>(OnItsWay::new(&line));
                    }
                    tokio::select! {
                        () = watch.fired() => {}
                        _ = on_their_way.changed() => {}
                    }
                }
            };
            let turn = tokio::select! {
                turn = timeout_at(deadline, turn) => turn,
                // After a deployment, the worker may belong in another line.
                _ = rights.changed() => {
                    let Ok(now) = look() else { return self.write(caller, checked).await };
                    wanted.2 = now.capabilities;
                    line = self.lines.join(wanted.clone());
                    continue;
                }
            };
            let Ok(turn) = turn else {
                self.barrier.wait().await?;
                let outcome = rehearse()?;
                return if finds_none(&outcome) {
                    outcome
                } else {
                    self.write(caller, checked).await
                };
            };
            let _on_its_way = turn?;
            let (index, outcome) = self.write_at(caller, checked.clone()).await?;
            // The next in line must not take this task for one that is still ready.
            let caught_up = self.barrier.catch_up(index).await;
            if !finds_none(&outcome) || caught_up.is_err() {
                return outcome;
            }
        }
    }
}

fn finds_none(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|it| it.nothing_ready)
}

impl Lines {
    fn join(&self, wanted: Wanted) -> Arc<Line> {
        let mut lines = self.0.lock();
        if let Some(line) = lines.get(&wanted).and_then(Weak::upgrade) {
            return line;
        }
        // The empty ones go before the map would have to grow.
        if lines.len() == lines.capacity() {
            lines.retain(|_, it| it.strong_count() > 0);
        }
        let line = Arc::default();
        lines.insert(wanted, Arc::downgrade(&line));
        line
    }
}

impl OnItsWay {
    fn new(line: &Arc<Line>) -> Self {
        line.claims_on_their_way.send_modify(|count| *count += 1);
        Self(line.clone())
    }
}

impl Drop for OnItsWay {
    fn drop(&mut self) {
        self.0.claims_on_their_way.send_modify(|count| *count -= 1);
    }
}
