//! Cases, and pages of them.

use std::collections::BTreeMap;

use blackboard_client::{CaseSummary, Entry, Page, Receipt, proto::GetCaseResponse};
use itertools::Itertools;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{
    entries::{Shown, metadata, named},
    epoch, expiry, fields, hex, time,
};
use crate::Report;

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
pub struct Read {
    revision: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_after_revision: Option<u64>,
    expires_at_epoch: Option<u64>,
    observations: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_entries: Vec<Shown>,
}

impl Read {
    pub fn new(Page { revision, entries, next_after_revision, expires_at_ms }: Page) -> Self {
        let (observations, other_entries) =
            entries.into_iter().map(Shown::new).partition(Shown::is_observation);
        Self {
            revision,
            next_after_revision,
            expires_at_epoch: epoch(expires_at_ms),
            observations,
            other_entries,
        }
    }

    pub(crate) fn entry_lines(&self) -> impl Iterator<Item = String> {
        self.observations
            .iter()
            .merge_by(&self.other_entries, |a, b| a.revision < b.revision)
            .map(Shown::line)
    }
}

impl Report for Read {
    fn lines(&self) -> Vec<String> {
        let more =
            self.next_after_revision.map(|next| format!("; more with --after-revision {next}"));
        let footer = format!("at revision {}{}", self.revision, expiry(self.expires_at_epoch));
        self.entry_lines().chain([footer + &more.unwrap_or_default()]).collect()
    }
}

/// An entry that stands by itself, and so names its case.
#[derive(Serialize)]
pub struct InCase {
    case_id: String,
    position: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    history_id: Option<String>,
    #[serde(flatten)]
    entry: Shown,
}

impl InCase {
    pub fn exported(entry: Entry) -> Self {
        let (case_id, position) = (entry.case_id.clone(), entry.position);
        Self { case_id, position, history_id: None, entry: Shown::new(entry) }
    }

    pub fn watched(entry: Entry, history_id: u64) -> Self {
        Self { history_id: Some(hex(history_id)), ..Self::exported(entry) }
    }
}

impl Report for InCase {
    fn lines(&self) -> Vec<String> {
        vec![format!("{} {}", self.case_id, self.entry.line())]
    }
}

#[derive(Serialize)]
pub struct Description {
    revision: u64,
    expires_at_epoch: Option<u64>,
    goal: Option<String>,
    metadata: Option<Box<RawValue>>,
    status: Option<String>,
    checkpoints: BTreeMap<String, u64>,
    parent_id: Option<String>,
    parent_revision: Option<u64>,
}

impl Description {
    pub fn new(it: GetCaseResponse) -> Self {
        let (parent_id, parent_revision) = it.origin.map(|it| (it.parent_id, it.revision)).unzip();
        Self {
            revision: it.revision,
            expires_at_epoch: epoch(it.expires_at_ms),
            metadata: it.opening.as_ref().and_then(|it| metadata(&it.metadata_json)),
            goal: it.opening.map(|it| it.goal),
            status: Some(it.status).filter(|it| !it.is_empty()),
            checkpoints: it.checkpoints.iter().map(|it| (it.name.clone(), it.revision())).collect(),
            parent_id,
            parent_revision,
        }
    }
}

impl Report for Description {
    fn lines(&self) -> Vec<String> {
        let origin = self.parent_id.as_ref().zip(self.parent_revision);
        let own = [
            ("revision", Some(format!("{}{}", self.revision, expiry(self.expires_at_epoch)))),
            ("fork of", origin.map(|(parent, it)| format!("{} at revision {it}", named(parent)))),
            ("goal", self.goal.clone()),
            ("metadata", self.metadata.as_ref().map(ToString::to_string)),
            ("status", self.status.clone()),
        ];
        let checkpoints = self.checkpoints.iter().sorted_by_key(|it| it.1);
        let checkpoints =
            checkpoints.map(|(name, it)| ("checkpoint", format!("{name} is revision {it}")));
        fields(own.into_iter().map(|(name, it)| (name, it.unwrap_or_default())).chain(checkpoints))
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
