//! Cases and their entries. The JSON fields are those that agents' tools use.

use blackboard_client::{CaseSummary, Entry, Error, Page, Receipt};
use blackboard_proto::json;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{epoch, expiry, hex, time};
use crate::output::Report;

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
    /// Null if the author only asserted it.
    evidence_id: Option<String>,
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
            evidence_id: entry.evidence_id.clone(),
            observed_at_epoch: observation.observed_at_epoch,
            operation_id: entry.operation_id.clone(),
        })
    }

    fn line(&self) -> String {
        let Self { revision, author, tool, arguments, result, .. } = self;
        // It comes before any of the author's text, which therefore cannot imitate it.
        let origin = if self.evidence_id.is_some() { "captured" } else { "asserted" };
        format!(
            "#{revision} {} {origin} {author}: {tool} {arguments} -> {result}",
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

/// An entry that stands by itself, and so names its case.
#[derive(Serialize)]
pub struct InCase {
    case_id: String,
    position: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    history_id: Option<String>,
    recorded_at_epoch: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    #[serde(flatten)]
    observed: Option<Observed>,
}

impl InCase {
    pub fn exported(entry: Entry) -> Self {
        Self {
            observed: Observed::new(&entry),
            erased: entry.is_erasure(),
            case_id: entry.case_id,
            position: entry.position,
            history_id: None,
            recorded_at_epoch: entry.recorded_at_ms / 1000,
        }
    }

    pub fn watched(entry: Entry, history_id: u64) -> Self {
        Self { history_id: Some(hex(history_id)), ..Self::exported(entry) }
    }
}

impl Report for InCase {
    fn lines(&self) -> Vec<String> {
        let erased = self.erased.then(|| format!("erased {}", time(self.recorded_at_epoch)));
        let news = self.observed.iter().map(Observed::line).chain(erased);
        news.map(|line| format!("{} {line}", self.case_id)).collect()
    }
}

#[derive(Serialize)]
pub struct Captured {
    pub blackboard_evidence_id: String,
}

impl Report for Captured {
    fn lines(&self) -> Vec<String> {
        vec![self.blackboard_evidence_id.clone()]
    }
}

#[derive(Serialize)]
pub struct Extended {
    expires_at_epoch: Option<u64>,
}

impl Extended {
    pub fn new(expires_at_ms: Option<u64>) -> Self {
        Self { expires_at_epoch: epoch(expires_at_ms) }
    }
}

impl Report for Extended {
    fn lines(&self) -> Vec<String> {
        let end = self.expires_at_epoch.map(|epoch| format!("expires {}", time(epoch)));
        vec![format!("the case {}", end.as_deref().unwrap_or("never expires"))]
    }
}

#[derive(Serialize)]
pub struct Listed {
    case_id: String,
    revision: u64,
    updated_at_epoch: u64,
    expires_at_epoch: Option<u64>,
    expired: bool,
    erased: bool,
}

impl Listed {
    pub fn new(case: CaseSummary) -> Self {
        let CaseSummary { case_id, revision, updated_at_ms, expires_at_ms, expired, erased } = case;
        let (updated_at_epoch, expires_at_epoch) = (updated_at_ms / 1000, epoch(expires_at_ms));
        Self { case_id, revision, updated_at_epoch, expires_at_epoch, expired, erased }
    }
}

impl Report for Listed {
    fn lines(&self) -> Vec<String> {
        let end = match (self.erased, self.expired) {
            (true, _) => ", erased".into(),
            (_, true) => ", expired".into(),
            _ => expiry(self.expires_at_epoch),
        };
        let updated = time(self.updated_at_epoch);
        vec![format!("{:<24} revision {}, updated {updated}{end}", self.case_id, self.revision)]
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
}

impl Failure {
    pub fn new(error: &Error) -> Self {
        Self {
            code: error.code().to_string(),
            message: error.message.clone(),
            current_revision: error.current_revision,
            missed: error.missed.as_deref().map(Read::new),
            cause: error.cause.as_deref().map(|cause| Box::new(Self::new(cause))),
            erased: error.erased,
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
