//! Each checker passes a sound history, and fails one with the flaw that it is named for.

use std::time::Duration;

use blackboard_client::proto::{Entry, NewTask, TaskAction, TaskEvent, UpdateTask, entry::Body};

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

/// Task 2 waits for task 1, whose first claim lapses.
fn graph() -> Vec<Entry> {
    use TaskAction::*;
    let events = [
        (1, Create, ""),
        (2, Create, ""),
        (1, Claim, ""),
        (1, Lapse, ""),
        (1, Claim, ""),
        (1, Complete, "1 5 end"),
        (2, Claim, ""),
        (2, Complete, "2 7 end"),
    ];
    let entry = |(revision, (task_id, action, operation_id)): (u64, (u64, _, &str))| {
        let task = Some(NewTask { depends_on: (1..task_id).collect(), ..NewTask::default() });
        let event = TaskEvent {
            update: Some(UpdateTask::new(task_id, action, "")),
            task,
            ..Default::default()
        };
        Entry {
            revision,
            operation_id: operation_id.into(),
            body: Some(Body::Task(event.into())),
            ..Entry::default()
        }
    };
    (1..).zip(events).map(entry).collect()
}

struct Run {
    calls: Vec<Operation>,
    deliveries: Vec<(Micros, Fact)>,
    facts: Vec<Fact>,
    edits: Vec<Edit>,
    told: Vec<Told>,
    post: Post,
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
            told: vec![
                Told::Claimed { task_id: 1, revision: 3 },
                Told::Recorded { operation_id: "1 5 end".into() },
            ],
            post: Post {
                sent: vec![Sent { number: 7, to: 0, recorded: Some(true) }],
                handled: vec![(0, 7, 1); 2],
                ..Post::default()
            },
            aftermath: Aftermath {
                graph: graph(),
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
        let history = History {
            epoch_ms: 0,
            operations: self.calls,
            feeds: vec![feed],
            edits: self.edits,
            told: self.told,
            post: self.post,
        };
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
        ("Fenced", |run| run.aftermath.graph[7].operation_id = "1 3 end".into()),
        ("Fenced", |run| drop(run.aftermath.graph.remove(3))),
        ("Fenced", |run| run.aftermath.graph.swap(5, 6)),
        ("Fenced", |run| run.aftermath.graph.truncate(7)),
        ("Fenced", |run| run.told.push(run.told[0].clone())),
        ("Fenced", |run| run.told.push(Told::Recorded { operation_id: "1 3 end".into() })),
        ("No lost message", |run| run.post.handled.clear()),
        ("No lost message", |run| run.post.handled[0].2 = 2),
        ("No lost message", |run| run.post.sent[0].recorded = Some(false)),
        ("No lost message", |run| run.post.repeated.push(7)),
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
