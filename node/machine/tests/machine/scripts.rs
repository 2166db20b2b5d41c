//! Runs each file in `tests/scripts`. To record new output, set `UPDATE_GOLDENFILES=1`, and read
//! the difference before you accept it.
//!
//! A command runs as the token in its prefix, such as `bob: read A`. Without one it runs as `ann`,
//! or as `admin` if it is administrative. Time starts at 0.

use std::{collections::BTreeMap, error::Error, fs};

use blackboard_json::operations;
use blackboard_machine::{Command, Wake, cluster_time_ms, missed_page, next_deadline_ms};
use blackboard_proto::{change::Intent, read_request::Start, *};
use goldenscript::Context;
use itertools::Itertools;

use crate::{
    board::{self, ADMIN, Board, credential, hash, member, split},
    coordination,
    describe::{Names, time},
    sharing,
    steps::Step,
};

struct Runner {
    board: Board,
    names: Names,
    conversation: Option<Conversation>,
    steps: u64,
    /// See `coordination::call`.
    last: Progress,
}

impl goldenscript::Runner for Runner {
    type Command = Step;

    fn run(&mut self, step: &Step, context: &Context) -> Result<String, Box<dyn Error>> {
        self.steps += 1;
        let (agent, admin) = context.prefix.as_deref().map_or(("ann", ADMIN), |it| (it, it));
        let lines = if let Some(lines) = self.control(step) {
            lines
        } else if let Step::Json(name, request) = step {
            match self.call(agent, operations::request("the script", name, request.as_bytes())?) {
                Ok(answer) => vec![operations::answer(&answer)],
                refusal => self.names.describe(refusal),
            }
        } else {
            let outcome = match self.use_cases(step, agent) {
                Some(outcome) => outcome,
                None => {
                    let request = self.administration(step);
                    self.board.call(admin, request)
                }
            };
            self.names.describe(outcome)
        };
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }
}

impl Runner {
    /// The steps that are no caller's.
    fn control(&mut self, step: &Step) -> Option<Vec<String>> {
        let board = &mut self.board;
        match step {
            Step::Clock(time) => board.clock_ms = milliseconds(time),
            Step::Conversation { id, bound } => {
                self.conversation = Some(Conversation { id: id.clone(), deployment: *bound });
            }
            Step::Bootstrap(token) => {
                board.apply(vec![Command::bootstrap(99, [9; 32], credential(token))]);
            }
            Step::Tick => {
                let woken = board.settle().into_iter().map(|wake| match wake {
                    Wake::Case { case_id, .. } => case_id,
                    Wake::Agent(_, name) => format!("({name})"),
                    Wake::Application(_) => "(application)".into(),
                    Wake::Tenant(_) => "(tenant)".into(),
                });
                let next =
                    next_deadline_ms(&board.state, u64::MAX).unwrap().map_or("none".into(), time);
                let now = time(cluster_time_ms(&board.state).unwrap());
                return Some(vec![format!(
                    "time {now}, woke [{}], next deadline {next}",
                    woken.format(" ")
                )]);
            }
            Step::TickAfter(time) => drop(board.apply(vec![Command::tick(milliseconds(time))])),
            Step::Grep(text) => {
                return Some(vec![format!("{} records", board.records_holding(text))]);
            }
            Step::Dump => {
                let line = |(key, value)| format!("{} = {}", hex::encode(key), hex::encode(value));
                return Some(board.state.0.iter().map(line).collect());
            }
            _ => return None,
        }
        Some(Vec::new())
    }

    fn call(&mut self, token: &str, request: impl Into<Operation>) -> Outcome {
        let mut operation = request.into();
        if let Some(conversation) = operation.conversation_mut() {
            conversation.clone_from(&self.conversation);
        }
        let outcome = self.board.call(token, operation);
        match &outcome {
            Ok(Answer::Write(WriteResponse { claim: Some(it), .. })) => {
                self.last.history_id = it.history_id;
            }
            Ok(Answer::Wait(it)) => self.last = it.progress.unwrap(),
            _ => {}
        }
        outcome
    }

    fn use_cases(&mut self, step: &Step, agent: &str) -> Option<Outcome> {
        Some(match step {
            Step::Publish { case, expect, id, observed, bytes, evidence, results } => {
                let padding = bytes.map(|bytes| format!("\"{}\"", "x".repeat(bytes - 2)));
                let results = results.iter().cloned().chain(padding).collect_vec();
                let mut request = board::write(case, *expect, id, &results);
                for change in &mut request.changes {
                    if let Some(Intent::Publish(it)) = &mut change.intent {
                        it.observed_at_epoch = observed.unwrap_or(0);
                    }
                }
                let handles = evidence.split_whitespace().map(|name| self.names.value_of(name));
                request.changes.extend(handles.map(Change::evidence));
                self.call(agent, request).map_err(|mut error| {
                    if let (Code::Stale, Some(from), Some(to)) =
                        (error.code(), *expect, error.current_revision)
                    {
                        let missed = missed_page(
                            &self.board.state,
                            self.board.caller(agent),
                            case,
                            from,
                            to,
                        );
                        error.missed = missed.unwrap().map(Box::new);
                    }
                    error
                })
            }
            Step::Fill(case, count) => {
                let publish = |n: u64| {
                    board::write(case, Some(n - 1), &format!("fill-{n}"), &[n.to_string()])
                };
                (1..=*count).map(|n| self.call(agent, publish(n))).last()?
            }
            Step::Call(line) => self.call(agent, coordination::call(line, self.last)),
            Step::Write { case, id, expect, claim, changes } => {
                let claim =
                    claim.as_ref().map(|it| coordination::claim(it, self.last.history_id).into());
                let operation_id = id.clone().unwrap_or(format!("op{}", self.steps));
                let changes = changes.iter().map(|it| sharing::change(it)).collect();
                let request = WriteRequest {
                    changes,
                    claim,
                    ..board::write(case, *expect, &operation_id, &[])
                };
                self.call(agent, request)
            }
            Step::Show { case, at, words } => self.call(agent, sharing::query(case, at, words)),
            Step::Read { case, after, newest, at } => {
                let start = after.map(Start::AfterRevision).or(newest.map(Start::Newest));
                self.call(
                    agent,
                    ReadRequest {
                        case_id: case.clone(),
                        start,
                        at: at.as_deref().map(sharing::moment),
                        conversation: None,
                    },
                )
            }
            Step::List { prefix, after } => {
                let [prefix, after_case_id] =
                    [prefix, after].map(|it| it.clone().unwrap_or_default());
                self.call(agent, ListCasesRequest { prefix, after_case_id, conversation: None })
            }
            Step::Poll { scope, after, history, only } => {
                let cursor = match scope.strip_suffix('*') {
                    Some(prefix) => Cursor::prefix(prefix, *after),
                    None => Cursor::case(scope, *after),
                };
                let history_id = history.map_or(0, |number| self.names.history(number));
                let cursor =
                    Some(sharing::filtered(Cursor { history_id, ..cursor }, only.as_deref()));
                self.call(agent, PollRequest { cursor, ..PollRequest::default() })
            }
            Step::Capture { handle, agent: subject, tool, result } => {
                let outcome = self.call(agent, board::capture(subject, tool, result));
                if let Ok(Answer::Capture(it)) = &outcome {
                    self.names.give(handle, &it.evidence_id);
                }
                outcome
            }
            Step::Whoami => self.call(agent, IdentifyRequest {}),
            _ => return None,
        })
    }

    fn administration(&mut self, step: &Step) -> Operation {
        let operation_id = match step {
            Step::Tenant { id: Some(id), .. } | Step::Limits { id: Some(id), .. } => id.clone(),
            _ => format!("step-{}", self.steps),
        };
        let mut token_id = |token: &str| self.names.give(token, &credential(token).to_string());
        match step {
            Step::Tenant { name, .. } => {
                CreateTenantRequest { operation_id, tenant: name.clone() }.into()
            }
            Step::Tenants => ListTenantsRequest::default().into(),
            Step::Quota { tenant, bytes, cases } => {
                let quota = Some(Quota { stored_bytes: *bytes, cases: *cases, ..Quota::default() });
                SetQuotaRequest { operation_id, tenant: tenant.clone(), quota }.into()
            }
            Step::Application(path) => {
                let (tenant, application) = split(path);
                CreateApplicationRequest { operation_id, tenant, application, limits: None }.into()
            }
            Step::Applications(tenant) => ListApplicationsRequest {
                tenant: tenant.clone().unwrap_or_default(),
                ..Default::default()
            }
            .into(),
            Step::Deploy { application, members, limits } => {
                let ((tenant, application), limits) = (split(application), Some(parse(limits)));
                let members = members.iter().map(|it| member(it)).collect();
                let manifest = Some(Manifest { members, limits, ..Manifest::default() }.into());
                DeployRequest { operation_id, tenant, application, manifest }.into()
            }
            Step::Limits { application, limits, .. } => {
                let (tenant, application) =
                    split(application.as_deref().unwrap_or("default/default"));
                SetLimitsRequest {
                    operation_id,
                    tenant,
                    application,
                    limits: Some(parse(limits).into()),
                }
                .into()
            }
            Step::Token { token, application, agent, role, lifetime } => {
                token_id(token);
                let role = format!("ROLE_{}", role.as_deref().unwrap_or("agent").to_uppercase());
                IssueTokenRequest {
                    operation_id,
                    name: agent.as_ref().unwrap_or(token).clone(),
                    role: Role::from_str_name(&role).unwrap().into(),
                    lifetime_ms: lifetime.as_ref().map_or(0, milliseconds),
                    ..board::issue_token(token, application)
                }
                .into()
            }
            Step::Rotate(old, new, grace) => {
                token_id(new);
                let (token_sha256, grace_ms) = (hash(new), milliseconds(grace));
                RotateTokenRequest { operation_id, token_id: token_id(old), token_sha256, grace_ms }
                    .into()
            }
            Step::Revoke(token) => {
                RevokeTokenRequest { operation_id, token_id: token_id(token) }.into()
            }
            Step::Tokens(path) => {
                let ((tenant, application), cluster) = (split(path), path == "cluster");
                ListTokensRequest { tenant, application, cluster, ..Default::default() }.into()
            }
            Step::Audit(log) => ReadAuditRequest {
                tenant: log.clone(),
                cluster: log == "cluster",
                after_sequence: 0,
            }
            .into(),
            Step::Cases(path) => {
                let (tenant, application) = split(path);
                ListStoredCasesRequest { tenant, application, ..Default::default() }.into()
            }
            Step::Export(path, case) => {
                let (tenant, application) = split(path);
                StartExportRequest { operation_id, tenant, application, case_id: case.clone() }
                    .into()
            }
            Step::ReadExport(tenant, export_id) => ReadExportRequest {
                tenant: tenant.clone(),
                export_id: *export_id,
                after_revision: 0,
            }
            .into(),
            Step::Extend(path, case, lifetime) => {
                let ((tenant, application), lifetime_ms) = (split(path), milliseconds(lifetime));
                ExtendCaseRequest {
                    operation_id,
                    tenant,
                    application,
                    case_id: case.clone(),
                    lifetime_ms,
                }
                .into()
            }
            Step::Erase(path, case) => board::erase(&operation_id, path, case.as_deref()),
            Step::EraseWithForks(path, case) => {
                let ((tenant, application), case_id) = (split(path), case.clone());
                EraseCaseRequest { operation_id, tenant, application, case_id, with_forks: true }
                    .into()
            }
            _ => unreachable!("the other steps are no administrator's"),
        }
    }
}

fn milliseconds(duration: &humantime::Duration) -> u64 {
    duration.as_millis() as u64
}

fn parse(settings: &BTreeMap<String, String>) -> Limits {
    let mut limits = Limits::default();
    for (key, value) in settings {
        let duration = || Some(milliseconds(&value.parse().unwrap()));
        match &**key {
            "observations" => limits.case_observations = value.parse().ok(),
            "page" => limits.page_entries = value.parse().ok(),
            "bytes" => limits.observation_bytes = value.parse().ok(),
            "artifact_bytes" => limits.artifact_bytes = value.parse().ok(),
            "lifetime" => limits.case_lifetime_ms = duration(),
            "max_cases" => limits.max_cases = value.parse().ok(),
            "max_bytes" => limits.max_stored_bytes = value.parse().ok(),
            "erase_after" => limits.erase_expired_after_ms = duration(),
            "require_capture" => limits.require_capture = value.parse().ok(),
            _ => panic!("there is no limit {key}"),
        }
    }
    limits
}

#[test]
fn each_script_gives_its_recorded_output() {
    let scripts = fs::read_dir("tests/scripts").unwrap().map(|it| it.unwrap().path()).collect_vec();
    assert!(!scripts.is_empty());
    for script in scripts {
        let mut runner = Runner {
            board: Board::new(),
            names: Names::default(),
            conversation: None,
            steps: 0,
            last: Progress::default(),
        };
        for token in [ADMIN, "ann", "bob"] {
            runner.names.give(token, &credential(token).to_string());
        }
        goldenscript::run(&mut runner, &script)
            .unwrap_or_else(|error| panic!("{script:?}: {error}"));
    }
}
