//! Tenants, tokens and the audit log.

use blackboard_client::{
    ApplicationSummary, AuditEvent, Quota, TenantSummary, Token, TokenSummary, proto::Usage,
};
use bytesize::ByteSize;
use itertools::Itertools;
use serde::Serialize;

use super::{epoch, expiry, time};
use crate::{output::Report, units};

/// An act that has nothing more to show.
#[derive(Serialize)]
pub struct Done {
    status: &'static str,
    kind: &'static str,
    name: String,
}

impl Done {
    pub fn new(status: &'static str, kind: &'static str, name: String) -> Self {
        Self { status, kind, name }
    }
}

impl Report for Done {
    fn lines(&self) -> Vec<String> {
        vec![format!("{} the {} {}", self.status, self.kind, self.name)]
    }
}

#[derive(Serialize)]
pub struct Issued {
    token: String,
    token_id: String,
}

impl Issued {
    pub fn new(token: &Token) -> Self {
        Self { token: token.reveal().into(), token_id: token.id() }
    }
}

impl Report for Issued {
    fn lines(&self) -> Vec<String> {
        vec![self.token.clone()]
    }
}

#[derive(Serialize)]
pub struct TokenRow {
    token_id: String,
    state: String,
    role: String,
    name: String,
    tenant: Option<String>,
    application: Option<String>,
    issued_at_epoch: u64,
    expires_at_epoch: Option<u64>,
}

impl TokenRow {
    pub fn new(token: TokenSummary) -> Self {
        Self {
            state: token.state().to_string(),
            role: token.role().to_string(),
            token_id: token.token_id,
            name: token.name,
            tenant: given(token.tenant),
            application: given(token.application),
            issued_at_epoch: token.issued_at_ms / 1000,
            expires_at_epoch: epoch(token.expires_at_ms),
        }
    }
}

impl Report for TokenRow {
    fn lines(&self) -> Vec<String> {
        let Self { token_id, state, role, name, .. } = self;
        let place = self.tenant.iter().chain(&self.application).join("/");
        let place = if place.is_empty() { "the cluster" } else { &place };
        let (issued, end) = (time(self.issued_at_epoch), expiry(self.expires_at_epoch));
        vec![format!("{token_id}  {state:<7}  {role} {name} of {place}, issued {issued}{end}")]
    }
}

/// A lifted cap is null.
#[derive(Serialize)]
pub struct QuotaInForce {
    bytes: Option<u64>,
    cases: Option<u64>,
    streams: Option<u32>,
    rate: Option<u32>,
}

impl QuotaInForce {
    pub fn new(quota: Quota) -> Self {
        Self {
            bytes: quota.stored_bytes.filter(|&most| most > 0),
            cases: quota.cases.filter(|&most| most > 0),
            streams: quota.streams.filter(|&most| most > 0),
            rate: quota.requests_per_second.filter(|&most| most > 0),
        }
    }

    fn line(&self) -> String {
        let caps = [
            self.bytes.map(units::show_bytes),
            self.cases.map(|most| format!("{most} cases")),
            self.streams.map(|most| format!("{most} streams")),
            self.rate.map(|most| format!("{most} requests a second")),
        ];
        format!("quota: {}", given(caps.iter().flatten().join(", ")).as_deref().unwrap_or("none"))
    }
}

impl Report for QuotaInForce {
    fn lines(&self) -> Vec<String> {
        vec![self.line()]
    }
}

#[derive(Serialize)]
struct Stored {
    name: String,
    cases: u64,
    stored_bytes: u64,
}

impl Stored {
    fn new(name: String, usage: Option<Usage>) -> Self {
        let Usage { stored_bytes, cases } = usage.unwrap_or_default();
        Self { name, cases, stored_bytes }
    }

    fn line(&self) -> String {
        format!("{:<24} {} cases, {}", self.name, self.cases, ByteSize(self.stored_bytes))
    }
}

#[derive(Serialize)]
pub struct TenantRow {
    #[serde(flatten)]
    stored: Stored,
    quota: QuotaInForce,
}

impl TenantRow {
    pub fn new(TenantSummary { name, quota, usage }: TenantSummary) -> Self {
        Self {
            stored: Stored::new(name, usage),
            quota: QuotaInForce::new(quota.unwrap_or_default()),
        }
    }
}

impl Report for TenantRow {
    fn lines(&self) -> Vec<String> {
        vec![format!("{}; {}", self.stored.line(), self.quota.line())]
    }
}

#[derive(Serialize)]
pub struct ApplicationRow {
    #[serde(flatten)]
    stored: Stored,
    deployment: u64,
}

impl ApplicationRow {
    pub fn new(ApplicationSummary { name, deployment, usage }: ApplicationSummary) -> Self {
        Self { stored: Stored::new(name, usage), deployment }
    }
}

impl Report for ApplicationRow {
    fn lines(&self) -> Vec<String> {
        vec![format!("{}; {}", self.stored.line(), super::application::standing(self.deployment))]
    }
}

#[derive(Serialize)]
pub struct Acted {
    sequence: u64,
    recorded_at_epoch: u64,
    actor: String,
    role: String,
    token_id: String,
    action: String,
    application: Option<String>,
    subject: Option<String>,
    detail: Option<String>,
}

impl Acted {
    pub fn new(event: AuditEvent) -> Self {
        Self {
            sequence: event.sequence,
            recorded_at_epoch: event.recorded_at_ms / 1000,
            role: event.role().to_string(),
            actor: event.actor,
            token_id: event.token_id,
            action: event.action,
            application: given(event.application),
            subject: given(event.subject),
            detail: given(event.detail),
        }
    }
}

impl Report for Acted {
    fn lines(&self) -> Vec<String> {
        let Self { sequence, actor, role, action, .. } = self;
        let object =
            self.application.iter().chain(&self.subject).map(|it| format!(" {it}")).join("");
        let detail = self.detail.iter().map(|it| format!(" ({it})")).join("");
        let at = time(self.recorded_at_epoch);
        vec![format!("#{sequence} {at} {role} {actor}: {action}{object}{detail}")]
    }
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|it| !it.is_empty())
}
