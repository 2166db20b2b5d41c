//! Retrying a call under a deadline, and the promise *Honest outcomes* across its attempts.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use blackboard_proto::{Change, Checked, Operation, Outcome, WriteRequest, limits::POLL_WAIT_MS};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Code, Error, Result, link::Link, router::Router};

/// A node answers within this time or never, as when a proxy loses the reply.
pub const ATTEMPT: Duration = Duration::from_secs(6);
/// Before a wait or a subscription calls again. A call may fail without ever yielding, and a loop of
/// those would keep the task that mends the connection from running.
pub const AFTER_FAILURE: Duration = Duration::from_millis(50);
/// Longer deadlines are cut to this, so that adding one to the clock cannot overflow.
const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(2))
    .with_max_delay(Duration::from_millis(250))
    .with_jitter()
    .without_max_times();

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub deadline: Duration,
    pub retries: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { deadline: Duration::from_secs(10), retries: true }
    }
}

pub async fn call(router: &Router, policy: Policy, checked: Checked) -> Outcome {
    let operation = checked.operation();
    let (started, wait) = (Instant::now(), Duration::from_millis(operation.patience_ms().into()));
    let deadline = started + policy.deadline.min(FOREVER) + wait;
    let mut pauses = None;
    // The history in which an earlier attempt may have been applied.
    let mut in_doubt = None;
    let error = loop {
        let node = match router.node(deadline).await {
            Ok(node) => node,
            Err(error) => break error,
        };
        let (url, history_id) = node.identity();
        if in_doubt.is_some_and(|earlier| earlier != history_id) {
            break Error::new(Code::HistoryChanged, "the cluster was rebuilt meanwhile");
        }
        let (now, mut attempt) = (Instant::now(), operation.clone());
        // A retry waits only for what is left of the time.
        let wait = wait.saturating_sub(now - started);
        attempt.limit_patience(wait.as_micros().div_ceil(1000) as u32);
        let attempt_deadline = deadline.min(now + ATTEMPT + wait);
        let error = match timeout_at(attempt_deadline, node.call(attempt)).await {
            Ok(Some(Ok(answer))) => return Ok(answer),
            Ok(Some(Err(error))) => error,
            Ok(None) | Err(_) => unanswered(operation, url),
        };
        if error.may_have_applied() {
            in_doubt = Some(history_id);
        }
        if !(error.is_retryable() && policy.retries) {
            break error;
        }
        let pause = pauses.get_or_insert_with(|| PAUSES.build()).next().unwrap_or_default();
        if Instant::now() + pause >= deadline {
            break error;
        }
        sleep(pause).await;
    };
    Err(if in_doubt.is_some() { after_unknown(operation, error) } else { error })
}

/// The deadline bounds the retries, and not an attempt that has begun, which may be long.
pub async fn outside_session<T, F>(
    router: &Router,
    policy: Policy,
    call: impl Fn(Link) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let (deadline, mut pauses) = (Instant::now() + policy.deadline.min(FOREVER), PAUSES.build());
    let mut doubt: Option<Error> = None;
    loop {
        let error = match async { call(router.serving_link(deadline).await?).await }.await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let pause = pauses.next().unwrap_or_default();
        if !(error.is_retryable() && policy.retries) || Instant::now() + pause >= deadline {
            return Err(match doubt.filter(|_| !error.may_have_applied()) {
                Some(doubt) => Error { cause: Some(error.into()), ..doubt },
                None => error,
            });
        }
        doubt = Some(error).filter(Error::may_have_applied).or(doubt);
        sleep(pause).await;
    }
}

/// Repeats a call that the node holds for at most a minute, while it finds nothing or no node serves.
pub async fn patiently<T, F: Future<Output = Result<T>>>(
    patience: Duration,
    call: impl Fn(u32) -> F,
    finds_nothing: impl Fn(&Result<T>) -> bool,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let left = patience.saturating_sub(started.elapsed());
        let outcome = call(left.as_micros().div_ceil(1000).min(POLL_WAIT_MS.into()) as u32).await;
        let has_failed = outcome.as_ref().is_err_and(Error::is_retryable);
        if !(has_failed || finds_nothing(&outcome)) || started.elapsed() >= patience {
            return outcome;
        }
        if has_failed {
            sleep(AFTER_FAILURE).await;
        }
    }
}

fn unanswered(operation: &Operation, url: &str) -> Error {
    let error = Error::new(Code::Unavailable, format!("{url} did not answer; try again"));
    if operation.writes() { unknown(error) } else { error }
}

/// A refusal speaks for an earlier attempt only if that attempt can no longer pass either.
fn after_unknown(operation: &Operation, error: Error) -> Error {
    let overtaken = matches!(operation, Operation::Write(write) if is_overtaken(write, &error));
    let definite = overtaken || matches!(error.code(), Code::OperationConflict | Code::ClaimLost);
    if definite || error.may_have_applied() { error } else { unknown(error) }
}

/// Revisions and versions only grow. A path that must be new may become so again.
fn is_overtaken(write: &WriteRequest, error: &Error) -> bool {
    let has_moved_on = |(path, expected): (&str, Option<u64>)| {
        let mut current = error.conflicts.iter().filter(|it| it.path == path);
        expected
            .is_some_and(|expected| expected > 0 && current.any(|it| it.current_version > expected))
    };
    write.expected_revision.is_some() && error.current_revision > write.expected_revision
        || write.changes.iter().filter_map(Change::artifact).any(has_moved_on)
}

fn unknown(cause: Error) -> Error {
    let message = "the write may or may not be recorded; send it again with the same operation ID";
    Error { cause: Some(Box::new(cause)), ..Error::new(Code::OutcomeUnknown, message) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Conflict, Expect};

    #[test]
    fn a_conflict_after_an_unknown_attempt_is_definite_only_if_the_version_has_passed() {
        for (expect, path, current_version, code) in [
            (Expect::Version(5), "a", 6, Code::Conflict),
            (Expect::Version(5), "b", 6, Code::OutcomeUnknown),
            (Expect::Version(5), "a", 4, Code::OutcomeUnknown),
            (Expect::New, "a", 6, Code::OutcomeUnknown),
            (Expect::Anything, "a", 6, Code::OutcomeUnknown),
        ] {
            let write =
                WriteRequest { changes: vec![Change::put("a", expect, "")], ..Default::default() };
            let conflict = Conflict { path: path.into(), current_version, ..Conflict::default() };
            let refusal = Error::of_conflicts(vec![conflict], "").unwrap_err();
            assert_eq!(after_unknown(&write.into(), refusal).code(), code);
        }
    }

    #[test]
    fn a_refusal_after_an_unknown_attempt_is_definite_only_if_that_attempt_cannot_pass() {
        let write = WriteRequest { expected_revision: Some(5), ..WriteRequest::default() }.into();
        for (code, current_revision, definite) in [
            (Code::Stale, Some(6), true),
            (Code::CaseFull, Some(6), true),
            (Code::OperationConflict, None, true),
            (Code::ClaimLost, None, true),
            (Code::Stale, Some(4), false),
            (Code::CaseFull, Some(5), false),
            (Code::TooLarge, None, false),
            (Code::Expired, None, false),
            (Code::Unauthenticated, None, false),
            (Code::Overloaded, None, false),
            (Code::Unavailable, None, false),
        ] {
            let refusal = Error { current_revision, ..Error::new(code, "refused") };
            let reported = after_unknown(&write, refusal.clone());
            if definite {
                assert_eq!(reported, refusal);
            } else {
                assert_eq!(reported.code(), Code::OutcomeUnknown);
                assert_eq!(reported.cause, Some(Box::new(refusal)));
            }
        }
    }
}
