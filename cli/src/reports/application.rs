//! An application's limits and members, under the names that its files give them.

use blackboard_client::{Grants, Identity, Limits, Member, proto::GetApplicationResponse};
use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::administration::TokenRow;
use crate::{
    output::Report,
    units::{show_bytes, show_count, show_duration},
};

pub fn standing(deployment: u64) -> String {
    match deployment {
        0 => "open to any agent".into(),
        number => format!("deployment {number}"),
    }
}

/// Each limit's key, and its value in words if it is set.
pub fn limit_settings(it: Limits) -> [(&'static str, Option<String>); 10] {
    [
        ("case_observations", it.case_observations.map(show_count)),
        ("page_entries", it.page_entries.map(|most| most.to_string())),
        ("observation_size", it.observation_bytes.map(|most| show_bytes(most.into()))),
        ("artifact_size", it.artifact_bytes.map(|most| show_bytes(most.into()))),
        ("case_lifetime", it.case_lifetime_ms.map(|ms| show_duration(ms, "forever"))),
        ("max_cases", it.max_cases.map(show_count)),
        ("max_bytes", it.max_stored_bytes.map(show_bytes)),
        ("erase_expired_after", it.erase_expired_after_ms.map(|ms| show_duration(ms, "never"))),
        ("require_capture", it.require_capture.map(|required| required.to_string())),
        ("search_by_meaning", it.search_by_meaning.map(|wanted| wanted.to_string())),
    ]
}

/// The grants that the member has, by name.
pub fn grants(member: &Member) -> Vec<&'static str> {
    let grants = member.grants.iter().flat_map(Grants::named);
    grants.filter_map(|(name, granted)| granted.then_some(name)).collect()
}

pub fn title(member: &Member) -> String {
    format!("{} {}", if member.person { "person" } else { "agent" }, member.name)
}

/// A member on one line.
pub fn summary(member: &Member) -> String {
    let grants = Some(grants(member).join(", ")).filter(|it| !it.is_empty());
    let lists = member.lists().into_iter().filter(|(_, items)| !items.is_empty());
    let lists = lists.map(|(name, items)| format!("; {name} {}", items.join(", "))).join("");
    format!("{}: {}{lists}", title(member), grants.as_deref().unwrap_or("no grants"))
}

pub struct LimitsInForce(pub Limits);

/// A lifted limit is null.
impl Serialize for LimitsInForce {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (it, capped) = (self.0, |limit: Option<u64>| limit.filter(|&most| most > 0));
        json!({
            "case_observations": capped(it.case_observations),
            "page_entries": it.page_entries,
            "observation_bytes": it.observation_bytes,
            "artifact_bytes": it.artifact_bytes,
            "case_lifetime_ms": capped(it.case_lifetime_ms),
            "max_cases": capped(it.max_cases),
            "max_bytes": capped(it.max_stored_bytes),
            "erase_expired_after_ms": capped(it.erase_expired_after_ms),
            "require_capture": it.require_capture,
            "search_by_meaning": it.search_by_meaning,
        })
        .serialize(serializer)
    }
}

impl Report for LimitsInForce {
    fn lines(&self) -> Vec<String> {
        let line =
            |(key, value): (_, Option<_>)| format!("{key:<20} {}", value.unwrap_or(String::new()));
        limit_settings(self.0).map(line).into()
    }
}

struct Declared(Member);

impl Serialize for Declared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let it = &self.0;
        json!({
            "name": it.name,
            "description": it.description,
            "person": it.person,
            "grants": grants(it),
            "cases": it.grants.as_ref().map(|it| &it.case_prefixes).filter(|it| !it.is_empty()),
            "capabilities": it.capabilities,
            "reading_tools": it.reading_tools,
            "sends_to": it.sends_to,
            "accept_from": it.accept_from,
        })
        .serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct Described {
    deployment: u64,
    description: String,
    members: Vec<Declared>,
    limits: LimitsInForce,
}

impl Described {
    pub fn new(
        GetApplicationResponse { deployment, manifest, limits }: GetApplicationResponse,
    ) -> Self {
        let manifest = manifest.unwrap_or_default();
        Self {
            deployment,
            description: manifest.description,
            members: manifest.members.into_iter().map(Declared).collect(),
            limits: LimitsInForce(limits.unwrap_or_default()),
        }
    }
}

impl Report for Described {
    fn lines(&self) -> Vec<String> {
        let members = self.members.iter().map(|Declared(member)| summary(member));
        [standing(self.deployment)].into_iter().chain(members).chain(self.limits.lines()).collect()
    }
}

#[derive(Serialize)]
pub struct Whoami {
    #[serde(flatten)]
    token: TokenRow,
    /// Null for a token that belongs to no application.
    deployment: Option<u64>,
    member: Option<Declared>,
}

impl Whoami {
    pub fn new(Identity { token, deployment, member }: Identity) -> Self {
        let token = *token.unwrap_or_default();
        Self {
            deployment: (!token.application.is_empty()).then_some(deployment),
            token: TokenRow::new(token),
            member: member.map(|it| Declared(*it)),
        }
    }
}

impl Report for Whoami {
    fn lines(&self) -> Vec<String> {
        let member = self.member.iter().map(|Declared(member)| summary(member));
        self.token.lines().into_iter().chain(self.deployment.map(standing)).chain(member).collect()
    }
}
