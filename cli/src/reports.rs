//! How each result looks. The JSON fields are those that agents' tools use.

use std::time::{Duration, UNIX_EPOCH};

use blackboard_client::{CaseSummary, Entry, Error, Limits, Page, Receipt};
use blackboard_proto::{StatusResponse, json};
use bytesize::ByteSize;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::output::Report;

/// The last second of the year 9999. An author may claim any time, and later ones do not print.
const LAST_PRINTABLE_EPOCH: u64 = 253_402_300_799;

#[derive(Serialize)]
pub struct Recorded {
    status: &'static str,
    revision: u64,
    expires_at_epoch: Option<u64>,
}

impl Recorded {
    pub fn new(receipt: Receipt) -> Self {
        let expires_at_epoch = epoch(receipt.expires_at_ms);
        Self { status: "recorded", revision: receipt.revision, expires_at_epoch }
    }
}

impl Report for Recorded {
    fn lines(&self) -> Vec<String> {
        vec![format!("recorded revision {}{}", self.revision, expiry(self.expires_at_epoch))]
    }
}

#[derive(Serialize)]
struct Observed {
    revision: u64,
    author: String,
    conversation_id: Option<String>,
    tool: String,
    arguments: Box<RawValue>,
    result: Box<RawValue>,
    /// Null, since every observation is its author's own assertion.
    evidence_id: (),
    observed_at_epoch: u64,
    operation_id: String,
}

impl Observed {
    fn new(entry: &Entry) -> Option<Self> {
        let observation = entry.observation()?;
        let raw = |text| RawValue::from_string(json::compact(text)).expect("the node checked it");
        Some(Self {
            revision: entry.revision,
            author: entry.author.clone(),
            conversation_id: Some(observation.conversation_id.clone()).filter(|id| !id.is_empty()),
            tool: observation.tool.clone(),
            arguments: raw(&observation.arguments_json),
            result: raw(&observation.result_json),
            evidence_id: (),
            observed_at_epoch: observation.observed_at_epoch,
            operation_id: entry.operation_id.clone(),
        })
    }

    fn line(&self) -> String {
        let Self { revision, author, tool, arguments, result, .. } = self;
        format!(
            "#{revision} {} {author}: {tool} {arguments} -> {result}",
            time(self.observed_at_epoch)
        )
    }
}

#[derive(Serialize)]
pub struct Read {
    revision: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_after_revision: Option<u64>,
    expires_at_epoch: Option<u64>,
    observations: Vec<Observed>,
}

impl Read {
    pub fn new(page: &Page) -> Self {
        Self {
            revision: page.revision,
            next_after_revision: page.next_after_revision,
            expires_at_epoch: epoch(page.expires_at_ms),
            observations: page.entries.iter().filter_map(Observed::new).collect(),
        }
    }
}

impl Report for Read {
    fn lines(&self) -> Vec<String> {
        let more =
            self.next_after_revision.map(|next| format!("; more with --after-revision {next}"));
        let footer = format!("at revision {}{}", self.revision, expiry(self.expires_at_epoch));
        self.observations
            .iter()
            .map(Observed::line)
            .chain([footer + &more.unwrap_or_default()])
            .collect()
    }
}

#[derive(Serialize)]
pub struct Watched {
    case_id: String,
    position: u64,
    history_id: String,
    #[serde(flatten)]
    observed: Observed,
}

impl Watched {
    pub fn new(entry: Entry, history_id: u64) -> Option<Self> {
        let observed = Observed::new(&entry)?;
        Some(Self {
            case_id: entry.case_id,
            position: entry.position,
            history_id: hex(history_id),
            observed,
        })
    }
}

impl Report for Watched {
    fn lines(&self) -> Vec<String> {
        vec![format!("{} {}", self.case_id, self.observed.line())]
    }
}

#[derive(Serialize)]
pub struct Listed {
    case_id: String,
    revision: u64,
    updated_at_epoch: u64,
    expires_at_epoch: Option<u64>,
    expired: bool,
}

impl Listed {
    pub fn new(case: CaseSummary) -> Self {
        let CaseSummary { case_id, revision, updated_at_ms, expires_at_ms, expired } = case;
        let (updated_at_epoch, expires_at_epoch) = (updated_at_ms / 1000, epoch(expires_at_ms));
        Self { case_id, revision, updated_at_epoch, expires_at_epoch, expired }
    }
}

impl Report for Listed {
    fn lines(&self) -> Vec<String> {
        let end = if self.expired { ", expired".into() } else { expiry(self.expires_at_epoch) };
        let updated = time(self.updated_at_epoch);
        vec![format!("{:<24} revision {}, updated {updated}{end}", self.case_id, self.revision)]
    }
}

#[derive(Serialize)]
pub struct Status {
    node: String,
    history_id: String,
    leader: Option<String>,
    term: u64,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    name: String,
    node_id: String,
    role: &'static str,
    reachable: bool,
    applied_index: Option<u64>,
    version: Option<String>,
}

impl Status {
    pub fn new(status: StatusResponse) -> Self {
        let StatusResponse { node, history_id, leader, term, members } = status;
        let members = members.into_iter().map(|member| Member {
            role: match (member.voter, leader.as_ref() == Some(&member.name)) {
                (true, true) => "leader",
                (true, false) => "follower",
                (false, _) => "learner",
            },
            name: member.name,
            node_id: hex(member.node_id),
            reachable: member.reachable,
            applied_index: member.reachable.then_some(member.applied_index),
            version: member.reachable.then_some(member.version),
        });
        Self { node, history_id: hex(history_id), members: members.collect(), leader, term }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let summary = match &self.leader {
            Some(leader) => format!("{leader} leads in term {}", self.term),
            None => format!("{} is not in touch with a leader", self.node),
        };
        let width = self.members.iter().map(|member| member.name.len()).max().unwrap_or(0);
        let members = self.members.iter().map(
            |Member { name, node_id, role, applied_index, version, .. }| {
                let health = match applied_index.zip(version.as_ref()) {
                    Some((index, version)) => format!("applied {index}, version {version}"),
                    None => "unreachable".into(),
                };
                format!("{name:<width$}  {role:<8}  {node_id}  {health}")
            },
        );
        [format!("{summary} (history {})", self.history_id)].into_iter().chain(members).collect()
    }
}

#[derive(Serialize)]
pub struct Issued<'a> {
    pub token: &'a str,
}

impl Report for Issued<'_> {
    fn lines(&self) -> Vec<String> {
        vec![self.token.into()]
    }
}

#[derive(Serialize)]
pub struct CreatedTenant {
    pub tenant: String,
}

impl Report for CreatedTenant {
    fn lines(&self) -> Vec<String> {
        vec![format!("created the tenant {}", self.tenant)]
    }
}

/// A lifted limit is null.
#[derive(Serialize)]
pub struct LimitsInForce {
    case_observations: Option<u64>,
    page_entries: u32,
    observation_bytes: u32,
    case_lifetime_ms: Option<u64>,
}

impl LimitsInForce {
    pub fn new(limits: Limits) -> Self {
        Self {
            case_observations: limits.case_observations.filter(|&most| most > 0),
            page_entries: limits.page_entries(),
            observation_bytes: limits.observation_bytes(),
            case_lifetime_ms: limits.case_lifetime_ms.filter(|&ms| ms > 0),
        }
    }
}

impl Report for LimitsInForce {
    fn lines(&self) -> Vec<String> {
        let lifetime = |ms| humantime::format_duration(Duration::from_millis(ms)).to_string();
        vec![
            format!(
                "case observations  {}",
                self.case_observations.map_or("none".into(), |it| it.to_string())
            ),
            format!("page entries       {}", self.page_entries),
            format!("observation size   {}", ByteSize(self.observation_bytes.into())),
            format!(
                "case lifetime      {}",
                self.case_lifetime_ms.map_or("forever".into(), lifetime)
            ),
        ]
    }
}

#[derive(Serialize)]
pub struct Failure {
    code: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    current_revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    missed: Option<Read>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Box<Failure>>,
}

impl Failure {
    pub fn new(error: &Error) -> Self {
        Self {
            code: error.code().to_string(),
            message: error.message.clone(),
            current_revision: error.current_revision,
            missed: error.missed.as_deref().map(Read::new),
            cause: error.cause.as_deref().map(|cause| Box::new(Self::new(cause))),
        }
    }
}

/// The message goes to standard error. This is what a person needs besides.
impl Report for Failure {
    fn lines(&self) -> Vec<String> {
        self.missed
            .iter()
            .flat_map(|it| &it.observations)
            .map(|it| format!("missed {}", it.line()))
            .collect()
    }
}

fn epoch(time_ms: Option<u64>) -> Option<u64> {
    time_ms.map(|ms| ms / 1000)
}

fn time(epoch: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_secs(epoch.min(LAST_PRINTABLE_EPOCH));
    humantime::format_rfc3339_seconds(time).to_string()
}

fn expiry(expires_at_epoch: Option<u64>) -> String {
    expires_at_epoch.map(|epoch| format!(", expires {}", time(epoch))).unwrap_or_default()
}

fn hex(id: u64) -> String {
    format!("{id:016x}")
}
