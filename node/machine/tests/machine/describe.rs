//! Outcomes as scripts show them.

use std::time::Duration;

use blackboard_proto::{
    Answer, AuditEvent, CaseSummary, Cursor, Entry, Limits, Outcome, ReadResponse, TokenSummary,
    UpdateTask, Usage, Word, entry::Body,
};
use itertools::Itertools;

/// Short names for the random values that a script comes across.
#[derive(Default)]
pub struct Names {
    values: Vec<(String, String)>,
    histories: Vec<u64>,
}

impl Names {
    pub fn give(&mut self, name: &str, value: &str) -> String {
        self.values.push((name.into(), value.into()));
        value.into()
    }

    /// A name that was never given stands for itself.
    pub fn value_of(&self, name: &str) -> String {
        self.values.iter().rfind(|it| it.0 == name).map_or(name, |it| &it.1).into()
    }

    /// They are numbered from 1 as they appear. Any other number is a history of no cluster.
    pub fn history(&self, number: usize) -> u64 {
        self.histories.get(number - 1).copied().unwrap_or(number as u64)
    }

    pub fn describe(&mut self, outcome: Outcome) -> Vec<String> {
        let lines = match outcome {
            Ok(answer) => {
                crate::coordination::describe(&answer).unwrap_or_else(|| self.answer(answer))
            }
            Err(error) => {
                let conflicts = error
                    .conflicts
                    .iter()
                    .map(|it| format!("  {} is at version {}", it.path, it.current_version));
                [
                    vec![error.to_string()],
                    conflicts.collect(),
                    error.missed.map(|it| page(&it)).unwrap_or_default(),
                ]
                .concat()
            }
        };
        let shorten = |line: String| {
            self.values
                .iter()
                .fold(line, |line, (name, value)| line.replace(value, &format!("<{name}>")))
        };
        lines.into_iter().map(shorten).collect()
    }

    fn answer(&mut self, answer: Answer) -> Vec<String> {
        let (summary, details) = match answer {
            Answer::Write(it) => {
                let (at, expires) = (time(it.recorded_at_ms), expiry(it.expires_at_ms));
                (
                    format!(
                        "recorded revision {}, position {}, at {at}{expires}",
                        it.revision, it.position
                    ),
                    vec![],
                )
            }
            Answer::Read(it) => return page(&it),
            Answer::ReadArtifact(it) => (
                format!("version {}: {:?}", it.version(), String::from_utf8_lossy(&it.content)),
                vec![],
            ),
            Answer::ListArtifacts(it) => {
                (format!("at revision {}", it.cursor.unwrap().after), entries(&it.entries))
            }
            Answer::ListVersions(it) => ("versions".into(), entries(&it.entries)),
            Answer::GetCase(it) => {
                let status = Some(it.status).filter(|it| !it.is_empty()).map(Body::Status);
                let facts = [
                    it.origin.map(|it| Body::Origin(*it)),
                    it.opening.map(|it| Body::Opening(*it)),
                    status,
                ];
                let facts = facts
                    .into_iter()
                    .flatten()
                    .chain(it.checkpoints.into_iter().map(Body::Checkpoint));
                (
                    format!("at revision {}{}", it.revision, expiry(it.expires_at_ms)),
                    facts.map(|it| format!("  {}", fact(&it))).collect(),
                )
            }
            Answer::ListCases(it) => {
                (format!("cases as of position {}", it.cursor.unwrap().after), cases(&it.cases))
            }
            Answer::ListStoredCases(it) => ("cases".into(), cases(&it.cases)),
            Answer::Poll(it) => {
                let Cursor { after, history_id, .. } = it.cursor.unwrap();
                self.histories =
                    self.histories.iter().copied().chain([history_id]).unique().collect();
                let history = self.histories.iter().position(|&it| it == history_id).unwrap() + 1;
                let more = if it.more { ", more" } else { "" };
                (format!("cursor {after} in history {history}{more}"), entries(&it.entries))
            }
            Answer::Capture(it) => {
                (format!("{}{}", it.evidence_id, expiry(Some(it.expires_at_ms))), vec![])
            }
            Answer::Identify(it) => {
                (format!("{}, deployment {}", token(&it.token.unwrap()), it.deployment), vec![])
            }
            Answer::Deploy(it) => (
                format!(
                    "deployment {}{}",
                    it.deployment,
                    if it.changed { "" } else { ", unchanged" }
                ),
                vec![],
            ),
            Answer::CreateApplication(it) => (limits(it.limits.unwrap()), vec![]),
            Answer::SetLimits(it) => (limits(it.limits.unwrap()), vec![]),
            Answer::ListApplications(it) => {
                let rows = it.applications.iter().map(|it| usage(&it.name, it.usage));
                ("applications".into(), rows.collect())
            }
            Answer::ListTenants(it) => {
                ("tenants".into(), it.tenants.iter().map(|it| usage(&it.name, it.usage)).collect())
            }
            Answer::IssueToken(it) => (format!("done{}", expiry(it.expires_at_ms)), vec![]),
            Answer::RotateToken(it) => (format!("done{}", expiry(it.expires_at_ms)), vec![]),
            Answer::ExtendCase(it) => (format!("done{}", expiry(it.expires_at_ms)), vec![]),
            Answer::ListTokens(it) => {
                ("tokens".into(), it.tokens.iter().map(|it| format!("  {}", token(it))).collect())
            }
            Answer::ReadAudit(it) => ("events".into(), it.events.iter().map(event).collect()),
            Answer::StartExport(it) => (format!("export {}", it.export_id), vec![]),
            Answer::ReadExport(it) => ("entries".into(), entries(&it.entries)),
            _ => ("done".into(), vec![]),
        };
        [vec![summary], details].concat()
    }
}

fn page(page: &ReadResponse) -> Vec<String> {
    let next = page.next_after_revision.map(|it| format!(", more after {it}")).unwrap_or_default();
    let summary = format!("at revision {}{next}{}", page.revision, expiry(page.expires_at_ms));
    [vec![summary], entries(&page.entries)].concat()
}

fn fact(body: &Body) -> String {
    match body {
        Body::Erasure(_) => "erased".into(),
        Body::Omitted(_) => "omitted".into(),
        Body::Artifact(it) if it.deleted => format!("{} deleted", it.path),
        Body::Artifact(it) => {
            let content = String::from_utf8_lossy(&it.content);
            format!("{} {:?} of {} bytes {content}", it.path, it.format(), it.size)
                .trim_end()
                .into()
        }
        Body::Opening(it) => format!("opened for {}", it.goal),
        Body::Status(status) => format!("status {status}"),
        Body::Checkpoint(it) => format!("checkpoint {} at {}", it.name, it.revision()),
        Body::Origin(it) => format!("forked from {} at {}", it.parent_id, it.revision),
        Body::Merged(it) => format!("merged {} through {}", it.fork_id, it.through_revision),
        Body::Task(it) => {
            let UpdateTask { task_id, text, .. } = it.update.as_ref().unwrap();
            let action = it.update.as_ref().unwrap().action().word();
            format!("{action} {task_id} -> {} {text}", it.state().word()).trim_end().into()
        }
        Body::Plan(it) => format!("plan {:?}", it.task_ids),
        Body::Finding(it) => {
            format!("finding {} {} {}", it.finding_id, it.state().word(), it.reason)
                .trim_end()
                .into()
        }
        Body::Message(it) => {
            let it = it.message.as_ref().unwrap();
            format!("{} to {}: {}", it.kind().word(), it.to, it.text)
        }
        Body::Observation(it) => it.result_json.clone(),
    }
}

/// Shows only the ends of a long list of observations.
pub fn entries(entries: &[Entry]) -> Vec<String> {
    let line = |entry: &Entry| {
        let Entry { case_id, revision, position, author, operation_id, .. } = entry;
        let merged = entry
            .provenance
            .iter()
            .map(|it| format!(" (#{} of {}, by {})", it.revision, it.fork_id, it.merged_by))
            .join("");
        let Some(observation) = entry.observation() else {
            let words = [author, operation_id, &fact(entry.body.as_ref().unwrap())];
            let words = words.iter().filter(|it| !it.is_empty()).join(" ");
            return format!("  {case_id} #{revision} @{position} {words}{merged}");
        };
        let result = &observation.result_json;
        let result = if result.len() > 80 { &format!("({} bytes)", result.len()) } else { result };
        let conversation = Some(&observation.conversation_id).filter(|it| !it.is_empty());
        let origin = conversation.map(|it| format!(" in {it}")).into_iter();
        let origin =
            origin.chain(entry.evidence_id.iter().map(|it| format!(" from {it}"))).join("");
        format!(
            "  {case_id} #{revision} @{position} {author} {operation_id} {result}{origin}{merged}"
        )
    };
    match entries {
        [first, middle @ .., last]
            if middle.len() > 3 && entries.iter().all(|it| it.observation().is_some()) =>
        {
            vec![line(first), format!("  ... {} more ...", middle.len()), line(last)]
        }
        _ => entries.iter().map(line).collect(),
    }
}

fn cases(cases: &[CaseSummary]) -> Vec<String> {
    let line = |case: &CaseSummary| {
        let end = match (case.erased, case.expired) {
            (true, _) => ", erased".into(),
            (_, true) => ", expired".into(),
            _ => expiry(case.expires_at_ms),
        };
        format!("  {} at revision {}{end}", case.case_id, case.revision)
    };
    cases.iter().map(line).collect()
}

fn token(it: &TokenSummary) -> String {
    let TokenSummary { token_id, name, tenant, application, .. } = it;
    let end = expiry(it.expires_at_ms);
    format!("{token_id} {} {} {name} of {tenant}/{application}{end}", it.state(), it.role())
}

fn event(it: &AuditEvent) -> String {
    let AuditEvent { sequence, token_id, action, application, subject, detail, .. } = it;
    let words =
        [token_id, action, application, subject, detail].into_iter().filter(|it| !it.is_empty());
    format!("  #{sequence} at {} {}", time(it.recorded_at_ms), words.format(" "))
}

fn usage(name: &str, usage: Option<Usage>) -> String {
    let Usage { stored_bytes, cases } = usage.unwrap();
    format!("  {name}: {cases} cases, {stored_bytes} bytes")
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

pub fn time(ms: u64) -> String {
    humantime::format_duration(Duration::from_millis(ms)).to_string()
}
