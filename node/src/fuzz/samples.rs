//! The requests that are mutated, and the state that they run on.

use std::sync::LazyLock;

use blackboard_machine::{Batch, Caller, Command, CredentialId, Memory, apply};
use blackboard_proto::{change::Intent, read_request::Start, *};

const ADMIN: CredentialId = CredentialId([1; 16]);
const AGENT: CredentialId = CredentialId([2; 16]);
const HOST: CredentialId = CredentialId([4; 16]);

fn write(case_id: &str, revision: u64) -> Operation {
    let observation = Observation::new("tool", &["é\n", "😀"], &[[revision]]).unwrap();
    let (operation_id, changes) = (revision.to_string(), vec![observation.into()]);
    WriteRequest {
        case_id: case_id.into(),
        operation_id,
        expected_revision: Some(revision),
        changes,
        conversation: conversation(),
        claim: None,
    }
    .into()
}

fn conversation() -> Option<Conversation> {
    Some(Conversation { id: "c".into(), deployment: Some(0) })
}

/// One of each kind, with numbers small and large.
pub fn requests() -> Vec<(CredentialId, Operation)> {
    let conversation = conversation();
    let read = |start| {
        ReadRequest { case_id: "A".into(), start: Some(start), ..Default::default() }.into()
    };
    let poll = |cursor| {
        PollRequest { cursor: Some(cursor), wait_ms: 1, max_bytes: 99, conversation: None }.into()
    };
    let observation = Some(Observation::new("tool", &1, &2).unwrap().into());
    let agents = [
        write("A", 20),
        write("A", 3),
        write("new", 0),
        read(Start::AfterRevision(1)),
        read(Start::AfterRevision(u64::MAX)),
        read(Start::Newest(u32::MAX)),
        poll(Cursor::case("A", 1)),
        poll(Cursor::case("A", u64::MAX)),
        poll(Cursor::prefix("A", 1)),
        poll(Cursor::prefix("", u64::MAX)),
        ListCasesRequest { prefix: "A".into(), after_case_id: "@".into(), conversation: None }
            .into(),
        IdentifyRequest {}.into(),
    ];
    let capture = CaptureRequest { agent: "a".into(), conversation, observation };
    let acts = acts().into_iter().map(|it| (ADMIN, it));
    acts.chain(agents.into_iter().chain(sharing()).chain(coordination()).map(|it| (AGENT, it)))
        .chain([(HOST, capture.into())])
        .collect()
}

fn changes(case_id: &str, operation_id: &str, changes: impl Into<Vec<Change>>) -> Operation {
    let (case_id, operation_id, changes) = (case_id.into(), operation_id.into(), changes.into());
    WriteRequest { case_id, operation_id, changes, ..Default::default() }.into()
}

fn fork(parent_id: &str, at: impl Into<Moment>) -> Change {
    Intent::Fork(Fork { parent_id: parent_id.into(), at: Some(at.into()) }).into()
}

/// The case `P` has the artifact `a` and the checkpoint `c`, and `F` is a fork that has changed `a`.
fn sharing() -> Vec<Operation> {
    let [case_id, path] = ["F", "a"].map(|it| move || it.to_owned());
    let step = MergeStep {
        revision: 3,
        expected_version: 1,
        combined: Some("z".into()),
        ..Default::default()
    };
    let plan = MergePlan { after_revision: 1, through_revision: 3, steps: vec![step] };
    let merge = Merge {
        fork_id: case_id(),
        through: Some(3.into()),
        resolution: 1,
        plan: Some(plan.into()),
    };
    let patches = [
        Patch::replace("é", "e").all(),
        Patch::insert_after("e", "\n").nth(1),
        Patch::prepend("x"),
    ];
    let opening = Opening { goal: "g".into(), metadata_json: "{}".into(), lifetime_ms: 1 << 44 };
    let (at, conversation) = (|| Some(2.into()), None);
    vec![
        changes("F", "p", [Change::patch("a", Expect::Version(3), patches), Change::status("s")]),
        changes("G", "f", [fork("P", "c"), opening.into(), Change::delete("a", Expect::Anything)]),
        changes("P", "m", [Intent::Merge(merge.clone()).into()]),
        PlanMergeRequest { case_id: "P".into(), merge: Some(merge.into()), conversation }.into(),
        GetCaseRequest { case_id: "P".into(), at: at(), ..Default::default() }.into(),
        ReadArtifactRequest {
            case_id: case_id(),
            path: path(),
            at: at(),
            offset: 1,
            length: Some(u64::MAX),
            ..Default::default()
        }
        .into(),
        ListArtifactsRequest { case_id: case_id(), prefix: path(), at: at(), ..Default::default() }
            .into(),
        ListArtifactsRequest { case_id: case_id(), page: vec![0; 24], ..Default::default() }.into(),
        ListVersionsRequest { case_id: case_id(), path: path(), ..Default::default() }.into(),
        PollRequest { cursor: Some(Cursor::case("F", 0).under_path("a")), ..Default::default() }
            .into(),
    ]
}

fn claim(task_id: u64) -> Change {
    Intent::ClaimTask(ClaimTask {
        task_id,
        claimant: "p".into(),
        lease_ms: 1000,
        ..Default::default()
    })
    .into()
}

fn plan(titles: [&str; 2]) -> Change {
    let tasks = titles.map(NewStep::from).into();
    Intent::SetPlan(SetPlan { name: "p".into(), reasoning: "r".into(), tasks, ordered: true })
        .into()
}

fn finding(references: &[&str]) -> Change {
    let references = references.iter().map(|it| it.parse().unwrap()).collect();
    NewFinding {
        topic: "t".into(),
        title: "t".into(),
        confidence: Some(0.5),
        lifetime_ms: 9,
        references,
        ..Default::default()
    }
    .into()
}

/// The case `T` has the task 1, the task 2 that waits for it, the finding 3, an ask 4 and a plan. Its
/// revision 8 claims task 1.
fn coordination() -> Vec<Operation> {
    let cursor = PollRequest { cursor: Some(Cursor::case("T", 0)), ..Default::default() };
    let page =
        blackboard_machine::query(&*STATE, &Caller::founder(AGENT), &Checked::new(cursor).unwrap());
    let history_id =
        PollRequest::response(page.unwrap().unwrap()).unwrap().cursor.unwrap().history_id;
    let (case_id, cursor) = (|| "T".to_owned(), || DEFAULT_CURSOR.to_owned());
    let held = Claim { case_id: case_id(), task_id: 1, revision: 8, history_id };
    let progress = Some(Progress { position: 1, sequence: 1, history_id });
    let under = |changes: Vec<Change>| {
        let (operation_id, claim) = ("held".into(), Some(held.clone().into()));
        WriteRequest { case_id: case_id(), operation_id, changes, claim, ..Default::default() }
            .into()
    };
    let update = |task_id, action| UpdateTask::new(task_id, action, "x");
    let done =
        Intent::MarkDone(MarkDone { name: "p".into(), task_index: 0, result_summary: "s".into() });
    let moved =
        MoveFinding { finding_id: 3, state: FindingState::Resolved.into(), reason: "r".into() };
    let interests =
        vec![Interest::case("T").only(filter::Only::ReadyTasks(true)), Interest::prefix("")];
    vec![
        under(vec![
            finding(&["task:1", "artifact:1@P", "file:a:1-2"]),
            update(1, TaskAction::Complete).into(),
            claim(0),
        ]),
        under(vec![
            update(1, TaskAction::Fail).into(),
            update(1, TaskAction::Retry).into(),
            claim(1),
        ]),
        under(vec![
            NewTask::from("t").into(),
            UpdateTask { depends_on: vec![9], ..update(2, TaskAction::Depend) }.into(),
        ]),
        under(vec![done.into(), plan(["a", "c"]), moved.into(), NewMessage::reply(4, "r").into()]),
        RenewClaimRequest { claim: Some(held.clone()) }.into(),
        ListAgentsRequest {}.into(),
        GetTaskRequest { case_id: case_id(), task_id: 2, conversation: None }.into(),
        ListTasksRequest { case_id: case_id(), after_task_id: 1, ..Default::default() }.into(),
        GetPlanRequest { case_id: case_id(), name: "p".into(), conversation: None }.into(),
        GetFindingRequest { case_id: case_id(), finding_id: 3, ..Default::default() }.into(),
        ListFindingsRequest { page: Some(99), ..Default::default() }.into(),
        ListFindingsRequest {
            scope: Some(list_findings_request::Scope::CaseId(case_id())),
            page: Some(3),
            at: Some(4.into()),
            ..Default::default()
        }
        .into(),
        GetMessageRequest { case_id: case_id(), message_id: 4, ..Default::default() }.into(),
        ReadInboxRequest { after_sequence: u64::MAX, all: true, conversation: None }.into(),
        BriefRequest { case_id: case_id(), cursor: cursor(), ..Default::default() }.into(),
        CheckInRequest { cursor: cursor(), conversation: None }.into(),
        SearchRequest { query: "late \"auth.ts:42\"".into(), skip: 1, ..Default::default() }.into(),
        GetConnectionsRequest { case_id: case_id(), revision: 1, ..Default::default() }.into(),
        GetActivityRequest { before_position: Some(u64::MAX), ..Default::default() }.into(),
        DiffArtifactRequest { case_id: case_id(), path: "a".into(), ..Default::default() }.into(),
        MarkMailRequest { sequences: vec![1], read: true }.into(),
        FollowRequest { cursor: cursor(), interests, ..Default::default() }.into(),
        WaitRequest { cursor: cursor(), after: progress, ..Default::default() }.into(),
        AcknowledgeRequest { cursor: cursor(), progress }.into(),
    ]
}

fn acts() -> Vec<Operation> {
    /// Most of them name the same things.
    macro_rules! act {
        ($request:ident { $($named:ident),* $(; $($field:ident: $value:expr),*)? }) => {
            $request {
                $($named: match stringify!($named) { "case_id" => "A", _ => "default" }.into(),)*
                $($($field: $value,)*)?
            }.into()
        };
    }
    let limits = Limits {
        page_entries: Some(3),
        case_lifetime_ms: Some(1 << 44),
        erase_expired_after_ms: Some(1),
        ..Limits::default()
    };
    let grants = Some(Grants { case_prefixes: vec!["A".into()], ..Grants::all() });
    let member =
        Member { name: "a".into(), grants, sends_to: vec!["a".into()], ..Default::default() };
    let manifest = Manifest { members: vec![member], limits: Some(limits), ..Default::default() };
    let quota = Some(Quota { stored_bytes: Some(u64::MAX), cases: Some(1), ..Quota::default() });
    let token_id = || AGENT.to_string();
    vec![
        act!(DeployRequest { operation_id, tenant; application: "new".into(), manifest: Some(manifest.into()) }),
        act!(CreateApplicationRequest { operation_id, tenant; application: "new".into(), limits: None }),
        act!(SetLimitsRequest { operation_id, tenant, application; limits: Some(limits.into()) }),
        act!(GetApplicationRequest { tenant, application }),
        act!(ListApplicationsRequest { tenant, after_application }),
        token(3, Role::Agent),
        act!(RotateTokenRequest { operation_id; token_id: token_id(), token_sha256: vec![5; 32], grace_ms: 1 << 44 }),
        act!(RevokeTokenRequest { operation_id; token_id: token_id() }),
        act!(ListTokensRequest { tenant, application; cluster: false, after_token_id: token_id() }),
        act!(ListStoredCasesRequest { tenant, application, prefix, after_case_id }),
        act!(StartExportRequest { operation_id, tenant, application, case_id }),
        act!(ReadExportRequest { tenant; export_id: 3, after_revision: u64::MAX }),
        act!(ExtendCaseRequest { operation_id, tenant, application, case_id; lifetime_ms: 1 << 44 }),
        act!(ReleaseClaimRequest { operation_id, tenant, application; case_id: "T".into(), task_id: 1 }),
        act!(EraseCaseRequest { operation_id, tenant, application, case_id; with_forks: true }),
        act!(EraseApplicationRequest { operation_id, tenant, application }),
        act!(ReadAuditRequest { tenant; cluster: false, after_sequence: u64::MAX }),
        act!(ListTenantsRequest { after_tenant }),
        act!(CreateTenantRequest { operation_id; tenant: "new".into() }),
        act!(SetQuotaRequest { operation_id, tenant; quota: quota }),
        act!(EraseTenantRequest { operation_id, tenant }),
    ]
}

fn token(byte: u8, role: Role) -> Operation {
    let [application, name, operation_id] = ["default", "a", &byte.to_string()].map(String::from);
    let (token_sha256, role, lifetime_ms) = (vec![byte; 32], role.into(), 1 << 44);
    IssueTokenRequest {
        tenant: String::new(),
        application,
        name,
        operation_id,
        token_sha256,
        role,
        lifetime_ms,
    }
    .into()
}

pub fn command((caller, operation): (CredentialId, Operation)) -> Command {
    Command::request(caller, Checked::new(operation).unwrap())
}

pub static STATE: LazyLock<Memory> = LazyLock::new(|| {
    let [operation_id, tenant, application, case_id] = ["x", "", "default", "A"].map(String::from);
    let export = StartExportRequest { operation_id, tenant, application, case_id };
    let mut commands = vec![Command::bootstrap(1, [1; 32], ADMIN)];
    commands.extend([token(2, Role::Agent), token(4, Role::Host)].map(|it| command((ADMIN, it))));
    commands.extend((0..20).map(|revision| command((AGENT, write("A", revision)))));
    commands.push(command((ADMIN, export.into())));
    let shared = [
        changes("P", "1", [Change::put("a", Expect::New, "x"), Change::checkpoint("c", None)]),
        changes("F", "1", [fork("P", 1), Change::put("a", Expect::Version(1), "éé")]),
        changes(
            "T",
            "1",
            [
                NewTask { max_attempts: Some(1), .."a".into() }.into(),
                NewTask { depends_on: vec![1], needs_sign_off: true, .."b".into() }.into(),
                finding(&[]),
                NewMessage::ask("a", "q").into(),
                plan(["a", "b"]),
                claim(0),
            ],
        ),
    ];
    commands.extend(shared.map(|it| command((AGENT, it))));
    let mut state = Memory::default();
    let applied = apply(&state, Batch::new(1, commands)).unwrap();
    assert!(applied.outcomes.iter().all(Result::is_ok));
    state.write(&applied.writes);
    state
});

#[test]
fn every_operation_has_a_sample_that_passes() {
    let samples = requests();
    for name in Operation::NAMES {
        let passes = |(caller, operation): &(CredentialId, Operation)| match operation.writes() {
            true => blackboard_machine::rehearse(
                &*STATE,
                &Caller::founder(*caller),
                &command((*caller, operation.clone())),
            )
            .unwrap()
            .is_ok(),
            false => {
                let checked = Checked::new(operation.clone()).unwrap();
                blackboard_machine::query(&*STATE, &Caller::founder(*caller), &checked)
                    .unwrap()
                    .is_ok()
            }
        };
        assert!(samples.iter().filter(|it| it.1.name() == *name).any(passes), "{name}");
    }
}
