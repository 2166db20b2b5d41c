//! What scripts cannot show: erasure to the last key, and lists that outgrow a page.

use std::collections::BTreeSet;

use blackboard_machine::{Command, keys::Key, purges};
use blackboard_proto::*;

use crate::{
    board::{self, ADMIN, Board, member},
    sharing,
};

/// Runs an operator's act under an operation ID of its own.
fn act(board: &mut Board, request: impl FnOnce(String) -> Operation) {
    let operation_id = format!("act-{}", board.state.0.len());
    board.call(ADMIN, request(operation_id)).unwrap();
}

fn deploy(board: &mut Board, path: &str, members: Vec<Member>, limits: Limits) {
    let (tenant, application) = board::split(path);
    let manifest = Some(Manifest { members, limits: Some(limits), ..Manifest::default() }.into());
    act(board, |operation_id| DeployRequest { operation_id, tenant, application, manifest }.into());
}

fn issue(board: &mut Board, token: &str, path: &str, role: Role) {
    let request = IssueTokenRequest {
        role: role.into(),
        lifetime_ms: 1 << 40,
        ..board::issue_token(token, path)
    };
    board.call(ADMIN, request).unwrap();
}

fn changing(case: &str, change: &str) -> WriteRequest {
    WriteRequest { changes: vec![sharing::change(change)], ..board::write(case, None, change, &[]) }
}

/// A tenant with a record of every kind, and more of them than one tick deletes.
fn furnish(board: &mut Board) {
    act(board, |operation_id| CreateTenantRequest { operation_id, tenant: "acme".into() }.into());
    let limits =
        Limits { case_lifetime_ms: Some(10), case_observations: Some(0), ..Limits::default() };
    deploy(
        board,
        "acme/care",
        vec![member("cy:read,publish,artifacts,tasks,work,findings,>cy,<cy,get()")],
        limits,
    );
    issue(board, "boss", "acme/", Role::Administrator);
    issue(board, "host", "acme/care", Role::Host);
    issue(board, "cy", "acme/care", Role::Agent);
    board.call("cy", board::write("lapsed", Some(0), "1", &["\"marker\"".into()])).unwrap();
    board.clock_ms = 10;
    board.settle();
    for revision in 0..3000 {
        let capture = board::capture("cy", "get", &format!("[{revision},\"marker\"]"));
        let handle = CaptureRequest::response(board.call("host", capture).unwrap()).unwrap();
        let write = WriteRequest {
            changes: vec![Change::evidence(handle.evidence_id)],
            conversation: Some(Conversation { id: "chat".into(), deployment: None }),
            ..board::write("long", Some(revision), &revision.to_string(), &[])
        };
        board.call("cy", write).unwrap();
    }
    for (case, change) in [("kept", "put a x"), ("kept", "put a y"), ("fork", "fork kept")] {
        board.call("cy", changing(case, change)).unwrap();
    }
    for change in ["task a", "task b", "claim", "finding topic", "tell cy hello"] {
        board.call("cy", changing("kept", change)).unwrap();
    }
    board.call("cy", FollowRequest { cursor: "own".into(), ..Default::default() }).unwrap();
    let [operation_id, application, case_id] = ["export", "care", "long"].map(String::from);
    board
        .call(
            "boss",
            StartExportRequest { operation_id, application, case_id, tenant: String::new() },
        )
        .unwrap();
}

#[test]
fn an_erased_tenant_leaves_only_the_operators_own_records() {
    let mut board = Board::new();
    let before: BTreeSet<Key> = board.state.0.keys().cloned().collect();
    furnish(&mut board);
    board.call("cy", changing("erased", "put a x")).unwrap();
    board.call(ADMIN, board::erase("one-case", "acme/care", Some("erased"))).unwrap();
    board.settle();
    let prefixes: BTreeSet<u8> = board.state.0.keys().map(|key| key[0]).collect();
    let registry = include_str!("../../src/keys.rs").lines();
    let registered =
        registry.filter_map(|line| line.strip_suffix(',')?.split_once(" = ")?.1.parse().ok());
    assert_eq!(
        prefixes,
        registered.filter(|&it| it != 0).collect(),
        "furnish lacks a kind of record"
    );

    act(&mut board, |id| board::erase(&id, "acme", None));
    board.settle();
    assert_eq!(purges(&board.state).unwrap().running, 0);
    // Its captures' deadlines hold nothing but handles, and pass within the hour.
    board.clock_ms += 60 * 60 * 1000;
    board.settle();
    let left = board.state.0.keys().filter(|key| !before.contains(*key));
    let (operators_receipt, cluster_event) =
        ([&[18][..], &board::credential(ADMIN).0].concat(), [35, 0, 0, 0, 0, 0, 0, 0, 0]);
    let left: Vec<_> = left
        .filter(|key| !key.starts_with(&operators_receipt) && !key.starts_with(&cluster_event))
        .collect();
    assert_eq!(left, [] as [&Key; 0]);
}

#[test]
fn a_long_case_is_deleted_a_little_at_a_time_with_its_evidence() {
    let mut board = Board::new();
    furnish(&mut board);
    act(&mut board, |id| board::erase(&id, "acme/care", Some("long")));
    let mut ticks = 0;
    while purges(&board.state).unwrap().running > 0 {
        assert!(board.apply(vec![Command::tick(u64::MAX)]).writes.iter().count() < 2200);
        ticks += 1;
    }
    assert!(ticks > 5, "{ticks}");
    assert_eq!(board.records_holding("marker"), 1, "only the other case should be left");

    let (mut cursor, mut news) = (Some(Cursor::prefix("", 0)), Vec::new());
    while let Some(next) = cursor {
        let poll = PollRequest { cursor: Some(next), ..PollRequest::default() };
        let page = PollRequest::response(board.call("cy", poll).unwrap()).unwrap();
        news.extend(page.entries.iter().map(|it| (it.position, it.is_erasure())));
        cursor = page.cursor.filter(|_| page.more);
    }
    assert_eq!(news[8..], [(3010, true)]);
}

#[test]
fn many_and_deep_forks_go_a_few_at_a_time_with_their_parent() {
    let mut board = Board::new();
    board.call("ann", changing("0", "put marker marker")).unwrap();
    for depth in 1..=17 {
        let forked =
            board.call("ann", changing(&depth.to_string(), &format!("fork {}", depth - 1)));
        assert_eq!(forked.err().map(|it| it.code()), (depth == 17).then_some(Code::TooLarge));
    }
    for fork in 0..1000 {
        board.call("ann", changing(&format!("wide/{fork}"), "fork 0")).unwrap();
    }
    board.call("ann", changing("16", "patch marker append !")).unwrap();
    let [tenant, application, case_id] = ["", "default", "0"].map(String::from);
    act(&mut board, |operation_id| {
        EraseCaseRequest { operation_id, tenant, application, case_id, with_forks: true }.into()
    });
    assert!(board.call("ann", changing("16", "status busy")).unwrap_err().erased);
    while purges(&board.state).unwrap().running > 0 {
        assert!(board.apply(vec![Command::tick(u64::MAX)]).writes.iter().count() < 2200);
    }
    assert_eq!(board.records_holding("marker"), 0);
    let usage = board.ask(ADMIN, ListTenantsRequest::default()).tenants[0].usage;
    assert_eq!(usage, Some(Usage::default()));
}

#[test]
fn thousands_of_tasks_come_by_priority_and_age_and_a_returned_one_keeps_its_place() {
    let mut board = Board::new();
    let priority = |task_id: u64| task_id * 7 % 5;
    for task_id in 1..=5000 {
        board
            .call("ann", changing("A", &format!("task {task_id} p={}", priority(task_id))))
            .unwrap();
    }
    let mut expected = Vec::from_iter(1..=5000);
    expected.sort_by_key(|&it| priority(it));
    let claim = |board: &mut Board, by| {
        *board.ask("bob", changing("A", &format!("claim by={by}"))).claim.unwrap()
    };
    let claims = Vec::from_iter((0..5000).map(|by| claim(&mut board, by)));
    assert_eq!(Vec::from_iter(claims.iter().map(|it| it.task_id)), expected);
    for index in [4000, 10] {
        let release = changing("A", &format!("do release {}", expected[index]));
        board
            .call("bob", WriteRequest { claim: Some(claims[index].clone().into()), ..release })
            .unwrap();
    }
    assert_eq!(
        [5000, 5001].map(|by| claim(&mut board, by).task_id),
        [expected[10], expected[4000]]
    );

    // Their leases then end a few at a time.
    board.clock_ms = 15 * 60 * 1000;
    assert!(board.apply(vec![Command::tick(u64::MAX)]).writes.iter().count() < 2200);
    board.settle();
    let (mut next, mut pending) = (Some(0), 0);
    while let Some(after_task_id) = next {
        let page = board.ask(
            "ann",
            ListTasksRequest { case_id: "A".into(), after_task_id, ..Default::default() },
        );
        pending += page.tasks.iter().filter(|it| it.not_ready.is_empty()).count();
        next = page.next_after_task_id;
    }
    assert_eq!(pending, 5000);
}

#[test]
fn long_lists_of_findings_and_mail_come_whole_page_by_page() {
    let mut board = Board::new();
    for number in 0..700 {
        if number == 300 {
            board.call("ann", changing("F", "fork P")).unwrap();
        }
        let case = if number < 300 { "P" } else { "F" };
        board.call("ann", changing(case, &format!("finding {number}"))).unwrap();
        board.call("ann", changing("M", &format!("tell bob {number}"))).unwrap();
    }
    for scope in [None, Some(list_findings_request::Scope::CaseId("F".into()))] {
        let (mut next, mut topics) = (Some(u64::MAX), Vec::new());
        while let Some(page) = next {
            let page = board.ask(
                "bob",
                ListFindingsRequest {
                    scope: scope.clone(),
                    page: Some(page),
                    ..Default::default()
                },
            );
            topics.extend(
                page.findings
                    .into_iter()
                    .map(|it| it.finding.unwrap().topic.parse::<u64>().unwrap()),
            );
            next = page.next_page;
        }
        assert!(topics.into_iter().eq((0..700).rev()));
    }
    board.ask("bob", MarkMailRequest { sequences: (1..=700).step_by(2).collect(), read: true });
    let (mut next, mut unread) = (Some(0), Vec::new());
    while let Some(after_sequence) = next {
        let page = board.ask("bob", ReadInboxRequest { after_sequence, ..Default::default() });
        unread.extend(page.mail.iter().map(Mail::sequence));
        next = page.next_after_sequence;
    }
    assert!(unread.into_iter().eq((2..=700).step_by(2)));
}

#[test]
fn a_backlog_of_expired_cases_is_erased_when_the_application_asks() {
    let mut board = Board::new();
    let limits = Limits { case_lifetime_ms: Some(10), ..Limits::default() };
    deploy(&mut board, "/care", vec![member("cy:publish")], limits);
    issue(&mut board, "cy", "/care", Role::Agent);
    for case in 0..2500 {
        board
            .call("cy", board::write(&case.to_string(), Some(0), "1", &["\"marker\"".into()]))
            .unwrap();
    }
    board.clock_ms = 1000;
    assert_eq!((board.settle().len(), board.records_holding("marker")), (2500, 2500));
    deploy(&mut board, "/care", Vec::new(), Limits { erase_expired_after_ms: Some(990), ..limits });
    board.settle();
    assert_eq!(board.records_holding("marker"), 0);
}

#[test]
fn tokens_events_and_exports_page_without_gap_or_repeat() {
    let mut board = Board::new();
    for number in 0..2100 {
        issue(&mut board, &number.to_string(), "/default", Role::Agent);
        board
            .call("ann", board::write("main", Some(number), &number.to_string(), &["1".into()]))
            .unwrap();
    }
    let (mut tokens, mut next) = (BTreeSet::new(), Some(String::new()));
    while let Some(after_token_id) = next {
        let page = board.ask(ADMIN, ListTokensRequest { after_token_id, ..Default::default() });
        assert!(page.tokens.into_iter().all(|it| tokens.insert(it.token_id)));
        next = page.next_after_token_id;
    }
    assert_eq!(tokens.len(), 2102);

    let (mut events, mut next) = (Vec::new(), Some(0));
    while let Some(after_sequence) = next {
        let page = board.ask(ADMIN, ReadAuditRequest { after_sequence, ..Default::default() });
        events.extend(page.events.iter().map(|it| it.sequence));
        next = page.next_after_sequence;
    }
    assert_eq!(events, Vec::from_iter(1..=2102));

    let [operation_id, tenant, application, case_id] =
        ["export", "", "default", "main"].map(String::from);
    let export_id = board
        .ask(ADMIN, StartExportRequest { operation_id, tenant, application, case_id })
        .export_id;
    let (mut revisions, mut next) = (Vec::new(), Some(0));
    while let Some(after_revision) = next {
        let page =
            board.ask(ADMIN, ReadExportRequest { export_id, after_revision, ..Default::default() });
        revisions.extend(page.entries.iter().map(|it| it.revision));
        next = page.next_after_revision;
    }
    assert_eq!(revisions, Vec::from_iter(1..=2100));
}

#[test]
fn a_tenant_that_has_filled_its_audit_log_can_only_end_things() {
    let mut board = Board::new();
    issue(&mut board, "boss", "default", Role::Administrator);
    let quota = Some(Quota { stored_bytes: Some(1), ..Quota::default() });
    act(&mut board, |operation_id| {
        SetQuotaRequest { operation_id, tenant: String::new(), quota }.into()
    });
    let mut revoke = |number: u32, token| {
        let (operation_id, token_id) = (number.to_string(), board::credential(token).to_string());
        board.call("boss", RevokeTokenRequest { operation_id, token_id }).map_err(|it| it.code())
    };
    let refused = (0..200_000).find(|&number| revoke(number, "ann").is_err()).unwrap();
    assert!(refused > 90_000, "{refused}");
    assert_eq!(revoke(refused, "ann"), Err(Code::TooLarge));
    assert!(revoke(refused, "bob").is_ok());
    issue(&mut board, "by the operator", "/default", Role::Agent);
}
