//! Runs each file in `tests/scripts`. To record new output, set `UPDATE_GOLDENFILES=1`, and read
//! the difference before you accept it.
//!
//! A command runs as the token in its prefix, such as `bob: read A`. Without one it runs as `ann`,
//! or as `admin` if it is administrative. Time starts at 0.

use std::{error::Error, fs, time::Duration};

use blackboard_machine::{Command, cluster_time_ms, missed_page, next_deadline_ms};
use blackboard_proto::{
    Answer, Code, CreateApplicationRequest, CreateTenantRequest, Cursor, Entry, Limits,
    ListCasesRequest, Outcome, PollRequest, ReadRequest, ReadResponse, SetLimitsRequest,
    change::Intent, read_request::Start,
};
use goldenscript::Context;
use itertools::Itertools;

use crate::board::{self, ADMIN, Board, credential};

#[derive(goldenscript::Command)]
enum Step {
    /// One write, with an observation for each result.
    Publish {
        case: String,
        #[arg(key)]
        expect: Option<u64>,
        #[arg(key)]
        id: String,
        #[arg(key)]
        observed: Option<u64>,
        /// Adds a result that is a string of this many bytes.
        #[arg(key)]
        bytes: Option<usize>,
        #[arg(optional)]
        results: Vec<String>,
    },
    /// Publishes the numbers up to `count`, one write each, to an empty case.
    Fill(String, u64),
    Read {
        case: String,
        #[arg(key)]
        after: Option<u64>,
        #[arg(key)]
        newest: Option<u32>,
    },
    List {
        prefix: Option<String>,
        #[arg(key)]
        after: Option<String>,
    },
    /// A trailing `*` makes the scope a prefix.
    Poll {
        scope: String,
        #[arg(key, optional)]
        after: u64,
        #[arg(key, optional)]
        history: u64,
    },
    Tenant {
        name: String,
        #[arg(key)]
        id: Option<String>,
    },
    /// Takes `TENANT/APPLICATION`, as the two steps below do.
    Application(String),
    Token {
        token: String,
        application: String,
        #[arg(key)]
        agent: Option<String>,
    },
    Limits {
        application: Option<String>,
        #[arg(key)]
        id: Option<String>,
        #[arg(key)]
        observations: Option<u64>,
        #[arg(key)]
        page: Option<u32>,
        #[arg(key)]
        bytes: Option<u32>,
        #[arg(key)]
        lifetime: Option<humantime::Duration>,
    },
    /// Sets the leader's clock, which the machine sees with the next batch.
    Clock(humantime::Duration),
    Tick,
    Bootstrap(String),
    /// Every stored key and value.
    Dump,
}

struct Runner {
    board: Board,
    steps: u64,
}

impl goldenscript::Runner for Runner {
    type Command = Step;

    fn run(&mut self, step: &Step, context: &Context) -> Result<String, Box<dyn Error>> {
        self.steps += 1;
        let fresh_id = format!("step-{}", self.steps);
        let id_or_fresh = |id: &Option<String>| id.clone().unwrap_or(fresh_id.clone());
        let (agent, admin) = context.prefix.as_deref().map_or(("ann", ADMIN), |it| (it, it));
        let board = &mut self.board;
        let outcome = match step {
            Step::Publish { case, expect, id, observed, bytes, results } => {
                let padding = bytes.map(|bytes| format!("\"{}\"", "x".repeat(bytes - 2)));
                let results = results.iter().cloned().chain(padding).collect_vec();
                let mut request = board::write(case, *expect, id, &results);
                for Intent::Publish(it) in request.changes.iter_mut().flat_map(|it| &mut it.intent)
                {
                    it.observed_at_epoch = observed.unwrap_or(0);
                }
                board.call(agent, request).map_err(|mut error| {
                    if let (Code::Stale, Some(from), Some(to)) =
                        (error.code(), *expect, error.current_revision)
                    {
                        let missed = missed_page(&board.state, credential(agent), case, from, to);
                        error.missed = missed.unwrap().map(Box::new);
                    }
                    error
                })
            }
            Step::Fill(case, count) => {
                let publish = |n: u64| {
                    board::write(case, Some(n - 1), &format!("fill-{n}"), &[n.to_string()])
                };
                (1..=*count).map(|n| board.call(agent, publish(n))).last().ok_or("no count")?
            }
            Step::Read { case, after, newest } => {
                let start = after.map(Start::AfterRevision).or(newest.map(Start::Newest));
                board.call(agent, ReadRequest { case_id: case.clone(), start })
            }
            Step::List { prefix, after } => {
                let [prefix, after_case_id] =
                    [prefix, after].map(|it| it.clone().unwrap_or_default());
                board.call(agent, ListCasesRequest { prefix, after_case_id })
            }
            Step::Poll { scope, after, history } => {
                let cursor = match scope.strip_suffix('*') {
                    Some(prefix) => Cursor::prefix(prefix, *after),
                    None => Cursor::case(scope, *after),
                };
                let cursor = Some(Cursor { history_id: *history, ..cursor });
                board.call(agent, PollRequest { cursor, ..PollRequest::default() })
            }
            Step::Tenant { name, id } => board.call(
                admin,
                CreateTenantRequest { operation_id: id_or_fresh(id), tenant: name.clone() },
            ),
            Step::Application(path) => {
                let (tenant, application) = split(path);
                let operation_id = fresh_id;
                board.call(
                    admin,
                    CreateApplicationRequest { operation_id, tenant, application, limits: None },
                )
            }
            Step::Token { token, application, agent } => {
                let ((tenant, application), agent) =
                    (split(application), agent.as_ref().unwrap_or(token));
                board
                    .call(admin, board::issue_token(token, agent, &tenant, &application, &fresh_id))
            }
            Step::Limits { application, id, observations, page, bytes, lifetime } => {
                let (tenant, application) =
                    split(application.as_deref().unwrap_or("default/default"));
                let limits = Some(Limits {
                    case_observations: *observations,
                    page_entries: *page,
                    observation_bytes: *bytes,
                    case_lifetime_ms: lifetime.map(|it| it.as_millis() as u64),
                });
                board.call(
                    admin,
                    SetLimitsRequest { operation_id: id_or_fresh(id), tenant, application, limits },
                )
            }
            Step::Clock(time) => {
                board.clock_ms = time.as_millis() as u64;
                return Ok(String::new());
            }
            Step::Tick => {
                let woken =
                    board.apply(vec![Command::tick()]).wakes.into_iter().map(|it| it.case_id);
                let next = next_deadline_ms(&board.state)?.map_or("none".into(), time);
                let now = time(cluster_time_ms(&board.state)?);
                return Ok(format!(
                    "time {now}, woke [{}], next deadline {next}\n",
                    woken.format(" ")
                ));
            }
            Step::Bootstrap(token) => {
                board.apply(vec![Command::bootstrap(99, credential(token))]);
                return Ok(String::new());
            }
            Step::Dump => {
                let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).join("");
                return Ok(board
                    .state
                    .0
                    .iter()
                    .map(|(k, v)| format!("{} = {}\n", hex(k), hex(v)))
                    .collect());
            }
        };
        Ok(describe(outcome).into_iter().map(|line| line + "\n").collect())
    }
}

fn split(path: &str) -> (String, String) {
    path.split('/').map(String::from).collect_tuple().expect("TENANT/APPLICATION")
}

fn describe(outcome: Outcome) -> Vec<String> {
    let (summary, details) = match outcome {
        Err(error) => (error.to_string(), error.missed.map(|it| page(&it)).unwrap_or_default()),
        Ok(Answer::Write(it)) => {
            let (at, expires) = (time(it.recorded_at_ms), expiry(it.expires_at_ms));
            (
                format!(
                    "recorded revision {}, position {}, at {at}{expires}",
                    it.revision, it.position
                ),
                vec![],
            )
        }
        Ok(Answer::Read(it)) => return page(&it),
        Ok(Answer::ListCases(it)) => {
            let cases = it.cases.iter().map(|case| {
                let end =
                    if case.expired { ", expired".into() } else { expiry(case.expires_at_ms) };
                format!("  {} at revision {}{end}", case.case_id, case.revision)
            });
            (format!("cases as of position {}", it.cursor.unwrap().after), cases.collect())
        }
        Ok(Answer::Poll(it)) => {
            let Cursor { after, history_id, .. } = it.cursor.unwrap();
            let more = if it.more { ", more" } else { "" };
            (format!("cursor {after} in history {history_id}{more}"), entries(&it.entries))
        }
        Ok(Answer::CreateApplication(it)) => (limits(it.limits.unwrap()), vec![]),
        Ok(Answer::SetLimits(it)) => (limits(it.limits.unwrap()), vec![]),
        Ok(Answer::CreateTenant(_) | Answer::IssueToken(_)) => ("done".into(), vec![]),
    };
    [vec![summary], details].concat()
}

fn page(page: &ReadResponse) -> Vec<String> {
    let next = page.next_after_revision.map(|it| format!(", more after {it}")).unwrap_or_default();
    let summary = format!("at revision {}{next}{}", page.revision, expiry(page.expires_at_ms));
    [vec![summary], entries(&page.entries)].concat()
}

/// Shows only the ends of a long list.
fn entries(entries: &[Entry]) -> Vec<String> {
    let line = |entry: &Entry| {
        let Entry { case_id, revision, position, author, operation_id, .. } = entry;
        let result = &entry.observation().unwrap().result_json;
        let result = if result.len() > 80 { &format!("({} bytes)", result.len()) } else { result };
        format!("  {case_id} #{revision} @{position} {author} {operation_id} {result}")
    };
    match entries {
        [first, middle @ .., last] if middle.len() > 3 => {
            vec![line(first), format!("  ... {} more ...", middle.len()), line(last)]
        }
        _ => entries.iter().map(line).collect(),
    }
}

fn limits(it: Limits) -> String {
    let (observations, page, bytes) =
        (it.case_observations(), it.page_entries(), it.observation_bytes());
    format!(
        "observations={observations} page={page} bytes={bytes} lifetime={}",
        time(it.case_lifetime_ms())
    )
}

fn expiry(expires_at_ms: Option<u64>) -> String {
    expires_at_ms.map(|ms| format!(", expires at {}", time(ms))).unwrap_or_default()
}

fn time(ms: u64) -> String {
    humantime::format_duration(Duration::from_millis(ms)).to_string()
}

#[test]
fn each_script_gives_its_recorded_output() {
    let scripts = fs::read_dir("tests/scripts").unwrap().map(|it| it.unwrap().path()).collect_vec();
    assert!(!scripts.is_empty());
    for script in scripts {
        goldenscript::run(&mut Runner { board: Board::new(), steps: 0 }, &script)
            .unwrap_or_else(|error| panic!("{script:?}: {error}"));
    }
}
