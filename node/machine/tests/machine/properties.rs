//! Random writes, held to a model that is too simple to be wrong in the same way.

use std::collections::{BTreeMap, HashMap};

use blackboard_machine::{Batch, Command, Fault, apply};
use blackboard_proto::{
    Answer, Checked, Code, Cursor, Limits, ListCasesRequest, PollRequest, ReadRequest,
    SetLimitsRequest, Typed, read_request::Start,
};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use crate::board::{self, ADMIN, Board, credential};

const CAP: usize = 7;
/// IDs that are prefixes of each other, to find any mistake in the keys.
const CASES: [&str; 5] = ["a", "a/", "a/b", "a\0", "é"];

#[derive(Clone, Debug)]
struct Write {
    agent: &'static str,
    case: &'static str,
    operation_id: u8,
    /// Added to the case's revision, to get the expected one.
    error: i64,
    results: Vec<String>,
}

fn writes() -> impl Strategy<Value = Vec<Write>> {
    let results = vec((0..2u8).prop_map(|n| n.to_string()), 1..3);
    let parts = (
        select(&["ann", "bob"][..]),
        select(&CASES[..]),
        0..6u8,
        select(&[0, 0, 0, -1, 1][..]),
        results,
    );
    let write = |(agent, case, operation_id, error, results)| Write {
        agent,
        case,
        operation_id,
        error,
        results,
    };
    vec(parts.prop_map(write), 0..80)
}

#[derive(Default)]
struct Model {
    /// The case and the result of each entry, by position.
    feed: Vec<(&'static str, String)>,
    receipts: HashMap<(&'static str, &'static str, u8), (Vec<String>, u64)>,
}

impl Model {
    fn results(&self, matches: impl Fn(&str) -> bool) -> Vec<String> {
        self.feed
            .iter()
            .filter(|(case, _)| matches(case))
            .map(|(_, result)| result.clone())
            .collect()
    }

    /// Returns the command for `write`, and the revision or the refusal that it must get.
    fn write(&mut self, write: &Write) -> (Command, Result<u64, Code>) {
        let revision = self.results(|case| case == write.case).len();
        let expected = (revision as u64).saturating_add_signed(write.error);
        let request = board::write(
            write.case,
            Some(expected),
            &write.operation_id.to_string(),
            &write.results,
        );
        let key = (write.case, write.agent, write.operation_id);
        let outcome = match self.receipts.get(&key) {
            Some((results, revision)) if *results == write.results => Ok(*revision),
            Some(_) => Err(Code::OperationConflict),
            None if revision + write.results.len() > CAP => Err(Code::CaseFull),
            None if expected != revision as u64 => Err(Code::Stale),
            None => {
                self.feed.extend(write.results.iter().map(|result| (write.case, result.clone())));
                let revision = (revision + write.results.len()) as u64;
                self.receipts.insert(key, (write.results.clone(), revision));
                Ok(revision)
            }
        };
        (Command::request(credential(write.agent), Checked::new(request).unwrap()), outcome)
    }
}

fn small_board() -> Board {
    let mut board = Board::new();
    let limits =
        Limits { case_observations: Some(CAP as u64), page_entries: Some(2), ..Limits::default() };
    let [operation_id, tenant, application] = ["limits", "default", "default"].map(String::from);
    board
        .call(
            ADMIN,
            SetLimitsRequest { operation_id, tenant, application, limits: Some(limits.into()) },
        )
        .unwrap();
    board
}

fn results(entries: &[blackboard_proto::Entry]) -> Vec<String> {
    entries.iter().map(|entry| entry.observation().unwrap().result_json.clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn outcomes_and_views_match_the_model(writes in writes()) {
        let (mut board, mut model) = (small_board(), Model::default());
        let (commands, expected): (Vec<_>, Vec<_>) = writes.iter().map(|it| model.write(it)).unzip();
        let outcomes = board.apply(commands).outcomes.into_iter().map(|outcome| match outcome {
            Ok(Answer::Write(receipt)) => Ok(receipt.revision),
            other => Err(other.unwrap_err().code()),
        });
        prop_assert_eq!(outcomes.collect::<Vec<_>>(), expected);

        for id in CASES {
            let (mut read, mut next) = (Vec::new(), Some(0));
            while let Some(after) = next {
                let page = board.ask("bob", ReadRequest { case_id: id.into(), start: Some(Start::AfterRevision(after)), at: None, conversation: None });
                read.extend(results(&page.entries));
                next = page.next_after_revision;
            }
            prop_assert_eq!(read, model.results(|case| case == id));

            let polled = board.ask("bob", PollRequest { cursor: Some(Cursor::prefix(id, 0)), ..PollRequest::default() });
            prop_assert_eq!(results(&polled.entries), model.results(|case| case.starts_with(id)));

            let mut revisions = BTreeMap::new();
            for (case, _) in model.feed.iter().filter(|(case, _)| case.starts_with(id)) {
                *revisions.entry(case.to_string()).or_insert(0) += 1;
            }
            let listed = board.ask("bob", ListCasesRequest { prefix: id.into(), ..Default::default() });
            let listed: Vec<_> = listed.cases.into_iter().map(|it| (it.case_id, it.revision)).collect();
            prop_assert_eq!(listed, Vec::from_iter(revisions));
        }
    }

    #[test]
    fn batching_changes_no_byte_and_refusals_leave_none(writes in writes(), batch in 1..10usize) {
        let mut model = Model::default();
        let commands: Vec<_> = writes.iter().map(|it| model.write(it)).collect();
        let (mut batched, mut accepted_only) = (small_board(), small_board());
        for chunk in commands.chunks(batch) {
            batched.apply(chunk.iter().map(|(command, _)| command.clone()).collect());
        }
        for (command, _) in commands.into_iter().filter(|(_, outcome)| outcome.is_ok()) {
            accepted_only.apply(vec![command]);
        }
        prop_assert_eq!(batched.state, accepted_only.state);
    }

    #[test]
    fn cluster_time_is_the_latest_stamp_so_far(stamps in vec(0..1000u64, 1..20)) {
        let (mut board, mut latest) = (Board::new(), 0);
        for stamp in stamps {
            (board.clock_ms, latest) = (stamp, stamp.max(latest));
            prop_assert_eq!(board.apply(vec![Command::tick(u64::MAX)]).time_ms, latest);
        }
    }
}

#[test]
fn a_listing_pages_through_every_case_once() {
    let mut board = Board::new();
    let ids: Vec<_> = (0..2500).map(|n| format!("case-{n:04}")).collect();
    for id in &ids {
        board.call("ann", board::write(id, Some(0), "first", &["1".into()])).unwrap();
    }
    let (mut listed, mut next) = (Vec::new(), Some(String::new()));
    while let Some(after_case_id) = next {
        let page = board.ask(
            "bob",
            ListCasesRequest { prefix: "case-".into(), after_case_id, conversation: None },
        );
        assert!(page.cases.len() <= 1000);
        listed.extend(page.cases.into_iter().map(|case| case.case_id));
        next = page.next_after_case_id;
    }
    assert_eq!(listed, ids);
}

#[test]
fn what_a_later_version_wrote_is_a_fault_and_never_skipped() {
    let board = Board::new();
    let later_envelope = Batch { version: 2, ..Batch::new(0, vec![Command::tick(u64::MAX)]) };
    let later_command = Batch::new(0, vec![Command { action: None, ..Command::tick(u64::MAX) }]);
    for batch in [later_envelope, later_command] {
        assert!(!batch.is_well_formed());
        assert!(matches!(apply(&board.state, batch), Err(Fault::Undecodable(_))));
    }
}

/// A case's head holds only the newest positions and the first receipts' tags.
#[test]
fn a_long_case_keeps_every_revision_and_receipt() {
    let mut board = Board::new();
    let write = |revision: u64| {
        board::write("main", Some(revision), &revision.to_string(), &[revision.to_string()])
    };
    let receipts: Vec<_> = (0..300).map(|revision| board.call("ann", write(revision))).collect();
    for (revision, receipt) in (0..).zip(receipts) {
        assert_eq!(board.call("ann", write(revision)).unwrap(), receipt.unwrap());
        let read = ReadRequest {
            case_id: "main".into(),
            start: Some(Start::AfterRevision(revision)),
            ..ReadRequest::default()
        };
        let page = ReadRequest::response(board.call("bob", read).unwrap()).unwrap();
        let revisions = page.entries.iter().map(|entry| entry.revision);
        assert!(revisions.eq(revision + 1..=300.min(revision + 20)));
    }
}
