//! Random patches, forks and merges on a real node, held to a model that copies everything.

use blackboard_client::{
    Change, Client, Code, Entry, Expect, Patch, Resolution, proto::PatchAction,
};
use itertools::Itertools;
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};

use crate::fixture::*;

/// `word` holds one short line. The others hold three fields, with a line between them that stays.
const PATHS: [&str; 3] = ["word", "x", "y"];
const GAPS: [&str; 2] = ["\nfirst gap\n", "\nsecond gap\n"];

#[derive(Clone, Debug)]
enum Step {
    Put(&'static str, [u8; 3], bool),
    Delete(&'static str),
    Field(&'static str, usize, u8),
    Word(Vec<Patch>),
    Note,
    Fork(Option<Index>),
    Merge(Resolution),
}

#[derive(Clone, Debug, PartialEq)]
enum Event {
    File(&'static str, Option<String>),
    Note(u64),
    Other,
}

#[derive(Clone, Default)]
struct Case {
    log: Vec<Event>,
    parent: Option<usize>,
    merged_through: usize,
}

fn steps() -> impl Strategy<Value = Vec<(Index, Step)>> {
    let word = |lengths| {
        prop::collection::vec(select(&['a', 'b', 'é'][..]), lengths).prop_map(String::from_iter)
    };
    let patch = (1..=6, word(1..3), word(0..3), 0..4u32).prop_map(
        |(action, search, text, choice)| match (PatchAction::try_from(action).unwrap(), choice) {
            (action @ (PatchAction::Append | PatchAction::Prepend), _) => {
                Patch::new(action, "", text)
            }
            (action, choice) => {
                let text = if action == PatchAction::Delete { "" } else { &text };
                Patch {
                    all: choice == 3,
                    occurrence: Some(choice).filter(|it| it % 3 > 0),
                    ..Patch::new(action, search, text)
                }
            }
        },
    );
    let step = prop_oneof![
        3 => (select(&PATHS[..]), [0..3u8, 0..3, 0..3], prop::bool::weighted(0.9)).prop_map(|it| Step::Put(it.0, it.1, it.2)),
        1 => select(&PATHS[..]).prop_map(Step::Delete),
        8 => (select(&PATHS[1..]), 0..3usize, 0..9u8).prop_map(|it| Step::Field(it.0, it.1, it.2)),
        4 => prop::collection::vec(patch, 1..3).prop_map(Step::Word),
        1 => Just(Step::Note),
        1 => prop::option::of(any::<Index>()).prop_map(Step::Fork),
        4 => select(&[Resolution::Fail, Resolution::Ours, Resolution::Theirs][..]).prop_map(Step::Merge),
    ];
    prop::collection::vec((any::<Index>(), step), 0..60)
}

/// A path's version and value in a log.
fn find(log: &[Event], path: &str) -> (u64, Option<String>) {
    let found = log.iter().enumerate().rev().find_map(|(index, event)| match event {
        Event::File(at, value) if *at == path => {
            Some(value.clone().map(|it| (index as u64 + 1, it)))
        }
        _ => None,
    });
    found.flatten().map_or((0, None), |(version, value)| (version, Some(value)))
}

fn patched(text: &str, patch: &Patch) -> Option<String> {
    let Patch { search, text: added, .. } = patch;
    let with = match patch.action() {
        PatchAction::Append => return Some(format!("{text}{added}")),
        PatchAction::Prepend => return Some(format!("{added}{text}")),
        PatchAction::InsertBefore => format!("{added}{search}"),
        PatchAction::InsertAfter => format!("{search}{added}"),
        _ => added.clone(),
    };
    let starts = text.char_indices().map(|it| it.0).filter(|&it| text[it..].starts_with(search));
    let start = match patch.occurrence {
        _ if patch.all => return text.contains(search).then(|| text.replace(search, &with)),
        Some(number) => text.match_indices(search).nth(number as usize - 1)?.0,
        None => starts.exactly_one().ok()?,
    };
    Some(format!("{}{with}{}", &text[..start], &text[start + search.len()..]))
}

/// `None` is a conflict that fails the merge.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T, resolution: Resolution) -> Option<T> {
    match resolution {
        _ if theirs == base || theirs == ours => Some(ours),
        _ if ours == base => Some(theirs),
        Resolution::Fail => None,
        Resolution::Ours => Some(ours),
        Resolution::Theirs => Some(theirs),
    }
}

/// What a merge adds to the parent's log.
fn merged(parent: &Case, fork: &Case, resolution: Resolution) -> Option<Vec<Event>> {
    let mut added = Vec::new();
    for (index, event) in fork.log.iter().enumerate().skip(fork.merged_through) {
        match event {
            Event::Note(_) => added.push(event.clone()),
            Event::File(path, theirs)
                if !fork.log[index + 1..]
                    .iter()
                    .any(|it| matches!(it, Event::File(at, _) if at == path)) =>
            {
                let (base, ours) =
                    (find(&fork.log[..fork.merged_through], path).1, find(&parent.log, path).1);
                let value = match (&base, &ours, theirs) {
                    (Some(base), Some(ours), Some(theirs)) if *path != "word" => {
                        let lines = itertools::izip!(base.lines(), ours.lines(), theirs.lines());
                        let lines: Option<Vec<_>> =
                            lines.map(|it| pick(it.0, it.1, it.2, resolution)).collect();
                        Some(lines?.join("\n"))
                    }
                    _ => pick(&base, &ours, theirs, resolution)?.clone(),
                };
                added.extend((value != ours).then_some(Event::File(path, value)));
            }
            _ => {}
        }
    }
    Some([added, vec![Event::Other]].concat())
}

/// Takes the step on both, and compares their outcomes.
async fn take_step(client: &Client, run: u32, cases: &mut Vec<Case>, (at, step): (Index, Step)) {
    let (at, name) = (at.index(cases.len()), |index: usize| format!("{run}/{index}"));
    let (real, log) = (client.case(name(at)), cases[at].log.clone());
    let edit = |path, patches: &[Patch]| {
        let text = find(&log, path).1.ok_or(Code::NotFound)?;
        let text =
            patches.iter().try_fold(text, |text, it| patched(&text, it)).ok_or(Code::Conflict)?;
        Ok(Event::File(path, Some(text)))
    };
    let (change, expected) = match step {
        Step::Put(path, [a, b, c], is_current) => {
            let text = if path == "word" {
                "ab".repeat(a.into())
            } else {
                format!("0={a}{}1={b}{}2={c}", GAPS[0], GAPS[1])
            };
            let expect = Expect::Version(find(&log, path).0 + u64::from(!is_current));
            let event = is_current.then(|| Event::File(path, Some(text.clone())));
            (Change::put(path, expect, text), event.ok_or(Code::Conflict))
        }
        Step::Delete(path) => {
            let event = find(&log, path).1.map(|_| Event::File(path, None));
            (Change::delete(path, Expect::Anything), event.ok_or(Code::NotFound))
        }
        Step::Field(path, field, value) => {
            let old = find(&log, path)
                .1
                .map_or("none".into(), |it| it.lines().nth(2 * field).unwrap().to_owned());
            let patches = [Patch::replace(old, format!("{field}={value}"))];
            (Change::patch(path, Expect::Anything, patches.clone()), edit(path, &patches))
        }
        Step::Word(patches) => {
            (Change::patch("word", Expect::Anything, patches.clone()), edit("word", &patches))
        }
        Step::Note => (note(log.len() as u64).into(), Ok(Event::Note(log.len() as u64))),
        Step::Fork(point) => {
            let point = point.map_or(log.len(), |it| it.index(log.len() + 1));
            real.at(point as u64).fork(name(cases.len())).await.unwrap();
            let log = [&log[..point], &[Event::Other]].concat();
            return cases.push(Case { log, parent: Some(at), merged_through: point });
        }
        Step::Merge(resolution) => {
            let Some(parent) = cases[at].parent else { return };
            let outcome = client.case(name(parent)).merge(name(at)).resolution(resolution).await;
            let Some(added) = merged(&cases[parent], &cases[at], resolution) else {
                return assert_eq!(code(outcome), Code::Conflict);
            };
            cases[parent].log.extend(added);
            cases[at].merged_through = log.len();
            return assert_eq!(outcome.unwrap().revision, cases[parent].log.len() as u64);
        }
    };
    let outcome = real.write([change]).expected_revision(log.len() as u64).await;
    assert_eq!(outcome.map(drop).map_err(|it| it.code()), expected.clone().map(drop));
    cases[at].log.extend(expected);
}

async fn assert_same_past(real: blackboard_client::Case, Case { log, .. }: &Case) {
    let mut events = Vec::new();
    for entry in real.read_all().await.unwrap() {
        let (then, past) = (real.at(entry.revision), &log[..entry.revision as usize]);
        events.push(match (entry.artifact(), entry.observation()) {
            (Some(artifact), _) => {
                let found = then.artifact(&artifact.path).find().await.unwrap();
                let path = PATHS.into_iter().find(|it| *it == artifact.path).unwrap();
                Event::File(path, found.map(|it| String::from_utf8(it.content).unwrap()))
            }
            (_, Some(observation)) => Event::Note(observation.result().unwrap()),
            _ => Event::Other,
        });
        let listed: Vec<Entry> = then.artifacts("").await.unwrap().entries;
        let versions = PATHS.map(|it| find(past, it).0).into_iter().filter(|&it| it > 0);
        assert_eq!(revisions(&listed), versions.collect_vec());
    }
    assert_eq!(events, *log);
}

#[test]
fn patches_forks_and_merges_match_the_model_at_every_revision() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (_cluster, _, client) = runtime.block_on(start(alone()));
    let config = ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&(steps(), any::<Index>()), |(steps, any)| {
        runtime.block_on(async {
            let (run, mut cases) = (rand::random(), vec![Case::default()]);
            let start =
                PATHS.map(|it| Step::Put(it, [1; 3], true)).into_iter().chain([Step::Fork(None)]);
            for step in start.map(|it| (any, it)).chain(steps) {
                take_step(&client, run, &mut cases, step).await;
            }
            for (index, case) in cases.iter().enumerate() {
                assert_same_past(client.case(format!("{run}/{index}")), case).await;
            }
        });
        Ok(())
    });
    outcome.unwrap();
}
