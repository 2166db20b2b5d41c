//! Every operation, with every kind of credential, on a real node.

use std::{collections::BTreeSet, time::Duration};

use ::blackboard_client::{
    Application, Client, TryStreamExt,
    proto::{blackboard_client::BlackboardClient, *},
};
use blackboard_harness::{Cluster, eventually};
use prost::Message;
use tonic::{Status, transport::Channel};

use self::Kind::*;
use crate::fixture::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Missing,
    Malformed,
    Unknown,
    Expired,
    Revoked,
    RevokedOperator,
    RotatedOut,
    RemovedAgent,
    OfErasedApplication,
    OfErasedTenant,

    Ungranted,
    Confined,
    Person,
    Publisher,
    Editor,
    Manager,
    Agent,
    Host,
    Administrator,
    Operator,
    OtherTenantsAgent,
    OtherTenantsHost,
    OtherTenantsAdministrator,
}

impl Kind {
    fn is_live(self) -> bool {
        self as u8 >= Ungranted as u8
    }
}

/// Tokens of other tenants pass too, but the request then means something of their own tenant's.
const READERS: &[Kind] = &[Person, Agent, OtherTenantsAgent];
const LISTERS: &[Kind] = &[Person, Agent, Confined, OtherTenantsAgent];
const FULL: &[Kind] = &[Agent, OtherTenantsAgent];
const OWN_MEMBERS: &[Kind] = &[Ungranted, Confined, Person, Publisher, Editor, Manager, Agent];
const MEMBERS: &[Kind] =
    &[Ungranted, Confined, Person, Publisher, Editor, Manager, Agent, OtherTenantsAgent];
const ADMINS: &[Kind] = &[Administrator, Operator];
const ANY_ADMIN: &[Kind] = &[Administrator, Operator, OtherTenantsAdministrator];
const LIVE: &[Kind] = &[
    Ungranted,
    Confined,
    Person,
    Publisher,
    Editor,
    Manager,
    Agent,
    Host,
    Administrator,
    Operator,
    OtherTenantsAgent,
    OtherTenantsHost,
    OtherTenantsAdministrator,
];
const SECRET: &str = "acme's secret";

fn claim(task_id: u64) -> Change {
    change::Intent::ClaimTask(ClaimTask { task_id, claimant: "c".into(), ..Default::default() })
        .into()
}

fn plan() -> Change {
    let plan = SetPlan {
        name: "plan".into(),
        reasoning: "r".into(),
        tasks: vec!["a".into()],
        ordered: false,
    };
    change::Intent::SetPlan(plan).into()
}

/// A request about the tenant `acme`, and who may make it. Those that destroy come last.
fn rows(export_id: u64, spare_token_id: &str, held: &Claim) -> Vec<(Operation, &'static [Kind])> {
    macro_rules! about {
        ($request:ident { $($named:ident),* $(; $($field:ident: $value:expr),*)? }) => {{
            #[allow(clippy::needless_update)]
            let request = $request {
                $($named: match stringify!($named) {
                    "tenant" => "acme".into(),
                    "application" => "care".into(),
                    "case_id" => "A".into(),
                    _ => rand::random::<u64>().to_string(),
                },)*
                $($($field: $value.into(),)*)?
                ..Default::default()
            };
            request.into()
        }};
    }
    let hash = || Token::from_random(rand::random()).sha256().to_vec();
    let conversation = Conversation { id: "chat".into(), deployment: None };
    let change = |change: Change| about!(WriteRequest { operation_id, case_id; changes: [change] });
    let fork =
        |parent: &str| change::Intent::Fork(Fork { parent_id: parent.into(), at: None }).into();
    let merge = Merge { fork_id: "F".into(), ..Merge::default() };
    vec![
        (
            about!(WriteRequest { operation_id; case_id: "B", expected_revision: 0, changes: [note(1).into()] }),
            &[Publisher, Agent, OtherTenantsAgent],
        ),
        (change(Change::put("b", Expect::Anything, "")), &[Editor, Agent, OtherTenantsAgent]),
        (change(Change::status("done")), &[Manager, Agent, OtherTenantsAgent]),
        (
            about!(WriteRequest { operation_id; case_id: rand::random::<u64>().to_string(), changes: [fork("A")] }),
            FULL,
        ),
        (
            about!(WriteRequest { operation_id, case_id; changes: [change::Intent::Merge(merge.clone()).into()] }),
            FULL,
        ),
        (about!(PlanMergeRequest { case_id; merge: Box::new(merge) }), READERS),
        (about!(GetCaseRequest { case_id }), READERS),
        (about!(ReadArtifactRequest { case_id; path: "a" }), READERS),
        (about!(ListArtifactsRequest { case_id }), READERS),
        (about!(ListVersionsRequest { case_id; path: "a" }), READERS),
        (change(NewTask::from("task").into()), FULL),
        (change(claim(0)), FULL),
        (
            change(
                NewFinding { topic: "t".into(), title: "t".into(), ..Default::default() }.into(),
            ),
            FULL,
        ),
        (change(plan()), FULL),
        (change(NewMessage::note("researcher", "hello").into()), FULL),
        (about!(RenewClaimRequest { ; claim: held.clone() }), &[Agent]),
        (about!(GetTaskRequest { case_id; task_id: 3u64 }), READERS),
        (about!(ListTasksRequest { case_id }), READERS),
        (about!(GetPlanRequest { case_id; name: "plan" }), READERS),
        (about!(GetFindingRequest { case_id; finding_id: 5u64 }), READERS),
        (
            about!(ListFindingsRequest { ; scope: list_findings_request::Scope::CaseId("A".into()) }),
            READERS,
        ),
        (about!(ListFindingsRequest {}), LISTERS),
        (about!(GetMessageRequest { case_id; message_id: 6u64 }), READERS),
        (about!(FollowRequest { ; cursor: "c", interests: [Interest::case("A")] }), READERS),
        (about!(SearchRequest { ; query: "secret" }), LISTERS),
        (
            about!(SearchRequest { ; query: "secret", scope: search_request::Scope::CaseId("A".into()) }),
            READERS,
        ),
        (about!(GetConnectionsRequest { case_id; revision: 3u64 }), READERS),
        (about!(GetActivityRequest {}), LISTERS),
        (about!(DiffArtifactRequest { case_id; path: "a" }), READERS),
        (about!(ListAgentsRequest {}), MEMBERS),
        (about!(BriefRequest { ; case_id: "none" }), MEMBERS),
        (about!(CheckInRequest {}), MEMBERS),
        (about!(ReadInboxRequest {}), MEMBERS),
        (about!(MarkMailRequest {}), MEMBERS),
        (about!(WaitRequest { ; cursor: DEFAULT_CURSOR }), MEMBERS),
        (
            about!(AcknowledgeRequest { ; cursor: DEFAULT_CURSOR, progress: Progress { history_id: held.history_id, ..Default::default() } }),
            OWN_MEMBERS,
        ),
        (
            about!(ReleaseClaimRequest { operation_id, tenant, application, case_id; task_id: held.task_id }),
            ADMINS,
        ),
        (about!(ReadRequest { case_id }), READERS),
        (about!(PollRequest { ; cursor: Cursor::case("A", 0) }), READERS),
        (about!(PollRequest { ; cursor: Cursor::prefix("", 0) }), LISTERS),
        (about!(ListCasesRequest {}), LISTERS),
        (
            about!(CaptureRequest { ; agent: "researcher", conversation: conversation, observation: Box::new(note(1)) }),
            &[Host, OtherTenantsHost],
        ),
        (about!(IdentifyRequest {}), LIVE),
        (
            about!(DeployRequest { operation_id, tenant; application: "new", manifest: Box::<Manifest>::default() }),
            ADMINS,
        ),
        (
            about!(CreateApplicationRequest { operation_id, tenant; application: rand::random::<u64>().to_string() }),
            ADMINS,
        ),
        (about!(SetLimitsRequest { operation_id, tenant; application: "open" }), ADMINS),
        (about!(GetApplicationRequest { tenant, application }), ADMINS),
        (about!(ListApplicationsRequest { tenant }), ADMINS),
        (
            about!(IssueTokenRequest { operation_id, tenant, application; name: "researcher", token_sha256: hash() }),
            ADMINS,
        ),
        (
            about!(IssueTokenRequest { operation_id, tenant, application, name; role: Role::Host, token_sha256: hash() }),
            ADMINS,
        ),
        (
            about!(IssueTokenRequest { operation_id, tenant, name; role: Role::Administrator, token_sha256: hash() }),
            ADMINS,
        ),
        (
            about!(IssueTokenRequest { operation_id, name; role: Role::Operator, token_sha256: hash() }),
            &[Operator],
        ),
        (
            about!(RotateTokenRequest { operation_id; token_id: spare_token_id, token_sha256: hash(), grace_ms: 1u64 << 30 }),
            ADMINS,
        ),
        (about!(RevokeTokenRequest { operation_id; token_id: spare_token_id }), ADMINS),
        (about!(ListTokensRequest { tenant }), ADMINS),
        (about!(ListTokensRequest { ; cluster: true }), &[Operator]),
        (about!(ListStoredCasesRequest { tenant, application }), ADMINS),
        (about!(StartExportRequest { operation_id, tenant, application, case_id }), ADMINS),
        (about!(ReadExportRequest { tenant; export_id: export_id }), &[Administrator]),
        (about!(ExtendCaseRequest { operation_id, tenant, application, case_id }), ADMINS),
        (about!(ReadAuditRequest { tenant }), ADMINS),
        (about!(ReadAuditRequest { ; cluster: true }), &[Operator]),
        (about!(ListTenantsRequest {}), ANY_ADMIN),
        (about!(CreateTenantRequest { operation_id; tenant: "new" }), &[Operator]),
        (about!(SetQuotaRequest { operation_id, tenant }), &[Operator]),
        (about!(EraseCaseRequest { operation_id, tenant, application; case_id: "B" }), ADMINS),
        (about!(EraseApplicationRequest { operation_id, tenant; application: "open" }), ADMINS),
        (about!(EraseTenantRequest { operation_id, tenant }), &[Operator]),
    ]
}

/// The calls that are no operation of a session.
const OTHER_CALLS: [(&str, &[Kind]); 7] = [
    ("Status", &[Operator]),
    ("ChangeMember", &[Operator]),
    ("CompareReplicas", &[Operator]),
    ("BackUp", &[Operator]),
    ("Restore", &[Operator]),
    ("Subscribe", READERS),
    ("Session", LIVE),
];

async fn credentials(cluster: &Cluster, care: &Application) -> Vec<(Kind, Option<String>)> {
    let operator = cluster.administrator();
    let granted = |name, grants| Member {
        grants: Some(grants),
        sends_to: Vec::new(),
        accept_from: Vec::new(),
        ..member(name)
    };
    let none = Grants::default;
    let members = [
        member("removed"),
        member("researcher"),
        granted("ungranted", none()),
        granted("confined", Grants { case_prefixes: vec!["elsewhere/".into()], ..Grants::all() }),
        granted("publisher", Grants { publish: true, ..none() }),
        granted("editor", Grants { artifacts: true, ..none() }),
        granted("manager", Grants { manage: true, ..none() }),
        Member { person: true, ..granted("person", Grants { read: true, ..none() }) },
    ];
    care.deploy(manifest(members.clone())).await.unwrap();
    let (other, doomed) = (
        tenant_with_application(cluster, "zeta").await,
        tenant_with_application(cluster, "doomed").await,
    );
    let scrap = operator.tenant("acme").application("scrap");
    scrap.create(Limits::default()).await.unwrap();
    let mut tokens = vec![
        (Unknown, Token::from_random(rand::random())),
        (Operator, cluster.admin_token.clone()),
    ];
    for (kind, new) in [
        (Expired, operator.issue_operator_token("brief").lifetime(Duration::from_millis(1))),
        (Revoked, care.issue_token("researcher")),
        (RevokedOperator, operator.issue_operator_token("former")),
        (RotatedOut, operator.tenant("acme").issue_administrator_token("old")),
        (RemovedAgent, care.issue_token("removed")),
        (OfErasedApplication, scrap.issue_token("researcher")),
        (OfErasedTenant, doomed.issue_token("researcher")),
        (Ungranted, care.issue_token("ungranted")),
        (Confined, care.issue_token("confined")),
        (Person, care.issue_token("person")),
        (Publisher, care.issue_token("publisher")),
        (Editor, care.issue_token("editor")),
        (Manager, care.issue_token("manager")),
        (Agent, care.issue_token("researcher")),
        (Host, care.issue_host_token("host")),
        (Administrator, operator.tenant("acme").issue_administrator_token("boss")),
        (OtherTenantsAgent, other.issue_token("researcher")),
        (OtherTenantsHost, other.issue_host_token("host")),
        (OtherTenantsAdministrator, operator.tenant("zeta").issue_administrator_token("boss")),
    ] {
        let token = new.await.unwrap();
        match kind {
            Revoked | RevokedOperator => operator.revoke_token(token.id()).await.unwrap(),
            RotatedOut => drop(operator.rotate_token(token.id(), Duration::ZERO).await.unwrap()),
            Expired => {
                let ended = || async { cluster.client(&token).identify().await.err() };
                eventually("the token's end", ended).await.unwrap();
            }
            _ => {}
        }
        tokens.push((kind, token));
    }
    care.deploy(manifest(&members[1..])).await.unwrap();
    scrap.erase().await.unwrap();
    operator.tenant("doomed").erase().await.unwrap();
    let tokens = tokens.into_iter().map(|(kind, token)| (kind, Some(token.reveal().into())));
    tokens.chain([(Missing, None), (Malformed, Some("hunter2".into()))]).collect()
}

struct Stub(BlackboardClient<Channel>, Option<String>);

impl Stub {
    fn request<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        if let Some(token) = &self.1 {
            request
                .metadata_mut()
                .insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        request
    }

    async fn unary(&self, operation: Operation) -> Outcome {
        let mut stub = self.0.clone();
        macro_rules! call {
            ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
                match operation {
                    $(Operation::$variant(it) => Ok(stub.$name(self.request(it)).await.map_err(refusal)?.into_inner().into()),)*
                }
            };
        }
        with_operations!(call)
    }

    async fn in_session(&self, operation: Operation) -> Outcome {
        let calls = futures::stream::iter([Call { id: 1, request: Some(operation.into()) }]);
        let replies =
            self.0.clone().session(self.request(calls)).await.map_err(refusal)?.into_inner();
        let replies: Vec<_> = replies.try_collect().await.map_err(refusal)?;
        replies.into_iter().find_map(|reply| reply.response).unwrap().into()
    }

    async fn other(&self, call: &str) -> Result<(), Error> {
        let mut stub = self.0.clone();
        let done = match call {
            "Status" => stub.status(self.request(StatusRequest {})).await.map(drop),
            "ChangeMember" => {
                let lead = ChangeMemberRequest {
                    name: "node1".into(),
                    change: MemberChange::Lead.into(),
                    address: String::new(),
                };
                stub.change_member(self.request(lead)).await.map(drop)
            }
            "CompareReplicas" => {
                stub.compare_replicas(self.request(CompareReplicasRequest {})).await.map(drop)
            }
            "BackUp" => {
                let recovery =
                    stub.back_up(self.request(BackUpRequest { without_quorum: true })).await;
                let backup = stub.back_up(self.request(BackUpRequest::default())).await.map(drop);
                // The right token is refused a recovery too, since there is a quorum.
                assert_eq!(refusal(recovery.unwrap_err()).code() == Code::Conflict, backup.is_ok());
                backup
            }
            "Restore" => match stub.restore(self.request(futures::stream::empty())).await {
                Err(status) if status.code() != tonic::Code::InvalidArgument => Err(status),
                _ => Ok(()),
            },
            "Session" => stub.session(self.request(futures::stream::empty())).await.map(drop),
            _ => async {
                stub.subscribe(self.request(from_start("A"))).await?.into_inner().message().await
            }
            .await
            .map(drop),
        };
        done.map_err(refusal)
    }
}

fn refusal(status: Status) -> Error {
    Error::from_status(&status).unwrap_or_else(|| panic!("{status}"))
}

fn assert_refused(what: &str, kind: Kind, error: Option<Error>) {
    // To name another's token or export is to name nothing.
    let hidden = matches!(
        (what, kind),
        ("rotate_token" | "revoke_token", OtherTenantsAdministrator) | ("read_export", Operator)
    );
    let is_foreign = matches!((what, kind), ("renew_claim" | "acknowledge", OtherTenantsAgent));
    let expected = match (kind.is_live(), hidden) {
        _ if is_foreign => Code::HistoryChanged,
        _ if (what, kind) == ("renew_claim", Confined) => Code::ClaimLost,
        (false, _) => Code::Unauthenticated,
        (true, true) => Code::NotFound,
        (true, false) => Code::Denied,
    };
    assert_eq!(error.as_ref().map(Error::code), Some(expected), "{what} as {kind:?}: {error:?}");
}

/// All that an act of the wrong caller could have changed.
async fn standing(operator: &Client) -> impl PartialEq + std::fmt::Debug + use<> {
    let tenants: Vec<_> = operator.tenants().try_collect().await.unwrap();
    let events: Vec<_> = operator.cluster_audit(0).try_collect().await.unwrap();
    (tenants, events)
}

#[test]
fn every_call_of_the_schema_has_a_row() {
    let schema = prost_types::FileDescriptorSet::decode(SCHEMA).unwrap();
    let methods = schema.file.iter().flat_map(|file| &file.service).flat_map(|it| &it.method);
    let rows = rows(0, "", &Claim::default())
        .into_iter()
        .map(|(operation, _)| operation.name().replace('_', ""));
    let covered: BTreeSet<_> =
        rows.chain(OTHER_CALLS.map(|(name, _)| name.to_lowercase())).collect();
    assert_eq!(methods.map(|it| it.name().to_lowercase()).collect::<BTreeSet<_>>(), covered);
}

#[tokio::test]
async fn each_call_passes_for_the_right_tokens_and_changes_nothing_for_any_other() {
    let (cluster, ..) = start(alone()).await;
    let (care, operator) =
        (tenant_with_application(&cluster, "acme").await, cluster.administrator());
    let channel = connect(&cluster.nodes[0]).await;
    let stub = |(kind, token)| (kind, Stub(BlackboardClient::new(channel.clone()), token));
    let stubs: Vec<_> = credentials(&cluster, &care).await.into_iter().map(stub).collect();
    let stub_of = |kind| &stubs.iter().find(|it| it.0 == kind).unwrap().1;
    let open = operator.tenant("acme").application("open");
    open.create(Limits::default()).await.unwrap();
    let mut held = Claim::default();
    for (kind, text) in [(OtherTenantsAgent, "its own"), (Agent, SECRET)] {
        let case = cluster.client(&stub_of(kind).1.as_ref().unwrap().parse().unwrap()).case("A");
        let note = Observation::new("note", &(), text).unwrap();
        case.artifact("a").write(Expect::New, text).and(note).expected_revision(0).await.unwrap();
        case.fork("F").await.unwrap();
        let finding = NewFinding { topic: "t".into(), title: text.into(), ..Default::default() };
        let more = case
            .create_task(text)
            .and(NewTask::from(text))
            .and(finding)
            .and(NewMessage::note("researcher", text));
        held = *more.and(plan()).and(claim(4)).await.unwrap().claim.unwrap();
    }
    let [operation_id, tenant, application, case_id] = ["x", "acme", "care", "A"].map(String::from);
    let export = stub_of(Administrator)
        .unary(StartExportRequest { operation_id, tenant, application, case_id }.into());
    let export_id = StartExportRequest::response(export.await.unwrap()).unwrap().export_id;
    let spare = care.issue_token("researcher").await.unwrap().id();

    operator.compare_replicas().await.unwrap();
    for (call, allowed) in OTHER_CALLS {
        for (kind, stub) in &stubs {
            match allowed.contains(kind) {
                true => stub.other(call).await.unwrap(),
                false => assert_refused(call, *kind, stub.other(call).await.err()),
            }
        }
    }
    for (index, (operation, allowed)) in rows(export_id, &spare, &held).into_iter().enumerate() {
        let (name, before) = (operation.name(), standing(&operator).await);
        for (kind, stub) in stubs.iter().filter(|(kind, _)| !allowed.contains(kind)) {
            assert_refused(name, *kind, stub.unary(operation.clone()).await.err());
            assert_refused(name, *kind, stub.in_session(operation.clone()).await.err());
        }
        assert_eq!(standing(&operator).await, before, "{name}");
        for &kind in allowed {
            let outcome =
                stub_of(kind).unary(rows(export_id, &spare, &held).swap_remove(index).0).await;
            // Three of the rows can take effect only once.
            let too_late = matches!(
                (name, kind),
                ("write", Agent) | ("erase_application" | "release_claim", Operator)
            );
            match outcome {
                Err(error) => assert!(
                    too_late
                        && matches!(error.code(), Code::Stale | Code::NotFound | Code::Conflict),
                    "{name} as {kind:?}: {error}"
                ),
                Ok(answer) if kind == Confined || kind as u8 >= OtherTenantsAgent as u8 => {
                    let shown = format!("{answer:?}");
                    let in_bytes = format!("{:?}", SECRET.as_bytes());
                    assert!(!shown.contains(SECRET) && !shown.contains(&in_bytes), "{shown}");
                    assert!(kind != Confined || !shown.contains("\"A\", revision"), "{shown}");
                    assert!(kind == Confined || !shown.contains("acme"), "{shown}");
                }
                Ok(_) => {}
            }
        }
    }
}
