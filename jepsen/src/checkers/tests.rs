//! Each checker passes a sound history, and fails one with the flaw that it is named for.

use std::time::Duration;

use super::{Aftermath, check};
use crate::history::*;

const CASE: CaseKey = CaseKey { space: 0, number: 1 };

fn write(number: u64) -> Write {
    Write { agent: 0, operation_id: number, value: number }
}

fn fact(revision: u64) -> Fact {
    let receipt = Receipt { revision, position: revision, time_ms: revision };
    Fact { case: CASE, write: write(revision), receipt, call: revision }
}

fn refused(code: Refusal, current: Option<u64>) -> Outcome {
    Outcome::Refused { code, current, missed: Vec::new() }
}

fn newest(revision: u64) -> Outcome {
    Outcome::Page { revision, facts: vec![fact(revision)] }
}

fn file(numbers: &[u64]) -> Option<Files> {
    Some([("0".into(), numbers.into())].into())
}

struct Run {
    calls: Vec<Operation>,
    deliveries: Vec<(Micros, Fact)>,
    facts: Vec<Fact>,
    edits: Vec<Edit>,
    aftermath: Aftermath,
}

impl Run {
    /// The second append's reply is lost, and it takes effect only after a read has missed it.
    fn sound() -> Self {
        let append = |number, expected| Call::Append { write: write(number), expected };
        let calls = [
            (append(1, 0), Outcome::Recorded(fact(1).receipt)),
            (append(2, 1), Outcome::Unknown),
            (Call::ReadNewest, newest(1)),
            (Call::ReadNewest, newest(2)),
            (append(1, 2), Outcome::Recorded(fact(1).receipt)),
            (append(6, 1), refused(Refusal::Stale, Some(2))),
            (append(7, 2), Outcome::Unknown),
            (Call::ReadNewest, newest(2)),
        ];
        let operation = |(id, (call, outcome))| Operation {
            id,
            case: CASE,
            node: None,
            start: id * 10,
            end: id * 10 + 5,
            call,
            outcome,
        };
        let edits =
            [Edited::Recorded { version: 2 }, Edited::Unknown, Edited::Unknown, Edited::Refused];
        let edit = |(number, outcome)| Edit { number, path: "0".into(), agent: 0, outcome };
        Self {
            calls: (1..).zip(calls).map(operation).collect(),
            deliveries: vec![(16, fact(1)), (46, fact(2))],
            facts: vec![fact(1), fact(2)],
            edits: (0..).zip(edits).map(edit).collect(),
            aftermath: Aftermath {
                erasures: 1,
                files: vec![file(&[0, 1])],
                ..Aftermath::default()
            },
        }
    }

    fn broken_promises(mut self) -> Vec<&'static str> {
        let feed = Feed {
            space: 0,
            scope: Scope::Everything,
            node: None,
            deliveries: self.deliveries,
            error: None,
        };
        let history =
            History { epoch_ms: 0, operations: self.calls, feeds: vec![feed], edits: self.edits };
        self.aftermath.replicas.insert(0, Some(self.facts));
        let findings = check(&history, &self.aftermath, Duration::from_secs(1)).promises;
        findings.iter().filter(|it| it.count > 0).map(|it| it.promise).collect()
    }
}

#[test]
fn a_sound_history_breaks_no_promise_but_is_too_thin_to_pass() {
    assert_eq!(Run::sound().broken_promises(), ["A fair trial"]);
}

#[test]
fn each_flaw_breaks_its_promise() {
    type Flaw = fn(&mut Run);
    let flaws: &[(&str, Flaw)] = &[
        ("Durable", |run| run.facts.clear()),
        ("Durable", |run| run.facts[1].write.value = 9),
        ("Linearizable", |run| run.calls[7].outcome = newest(1)),
        ("Linearizable", |run| run.deliveries[1].0 = 26),
        ("Linearizable", |run| (run.calls[1].start, run.calls[1].end) = (90, 95)),
        ("Linearizable", |run| run.calls[7].outcome = Outcome::Page { revision: 2, facts: vec![] }),
        ("Linearizable, by porcupine-rs", |run| run.calls[7].outcome = newest(1)),
        ("One winner", |run| run.calls[1].call = Call::Append { write: write(2), expected: 0 }),
        ("Once", |run| run.facts[1].write = write(1)),
        ("Once", |run| run.calls[4].outcome = refused(Refusal::Conflict, None)),
        ("Once", |run| run.calls[4].outcome = refused(Refusal::Full, Some(2))),
        ("Honest outcomes", |run| run.calls[1].outcome = refused(Refusal::Busy, None)),
        ("Honest outcomes", |run| run.calls[6].outcome = refused(Refusal::Stale, Some(2))),
        ("Honest outcomes", |run| run.facts[1].call = 99),
        ("No lost edit", |run| run.aftermath.files.push(file(&[1]))),
        ("No lost edit", |run| run.aftermath.files.push(file(&[0, 1, 1]))),
        ("No lost edit", |run| run.aftermath.files.push(file(&[0, 3]))),
        ("No lost edit", |run| run.edits[3].outcome = Edited::InConflict),
        ("No missed wake-up", |run| run.deliveries.truncate(1)),
        ("No missed wake-up", |run| run.deliveries.swap(0, 1)),
        ("No missed wake-up", |run| run.deliveries.push((99, fact(2)))),
        ("Isolated", |run| run.deliveries[0].1.case.space = 1),
        ("Isolated", |run| run.facts[1].receipt.position = 3),
        ("Steady time", |run| run.facts[1].receipt.time_ms = 0),
        ("Steady time", |run| {
            run.calls[0].outcome = Outcome::Recorded(Receipt { time_ms: 5000, ..fact(1).receipt });
        }),
        ("Steady time", |run| run.calls[7].outcome = refused(Refusal::Expired, None)),
        ("Bounded", |run| run.calls[7].end = 60_000_000),
        ("Bounded", |run| run.aftermath.health.peak_memory_mib = 300),
        ("Recovery", |run| run.aftermath.replicas.push(Some(vec![fact(1)]))),
        ("Recovery", |run| run.aftermath.replicas.push(None)),
        ("Recovery", |run| run.aftermath.recovery = 11_000_000),
    ];
    for (index, (promise, flaw)) in flaws.iter().enumerate() {
        let mut run = Run::sound();
        flaw(&mut run);
        let broken = run.broken_promises();
        assert!(broken.contains(promise), "flaw {index} broke {broken:?}");
    }
}
