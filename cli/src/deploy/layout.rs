//! The keys of `application.yaml` and `agent.yaml`. Any other key at the top of a file belongs to
//! the agent's runtime and is ignored. Under `blackboard:` and `people:`, every key is ours.

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::yaml::{Layout, NameOr, given};

pub type Text = Spanned<String>;

/// The keys that allow or restrict something under `blackboard:`, and the file in which they do.
/// Grants that a runtime may have a key of the same name for, such as `tasks`, are left out.
pub const NESTED_KEYS: [(&str, &[&str]); 2] = [
    ("agent.yaml", &["read", "publish", "manage", "sign_off", "cases", "case"]),
    (
        "application.yaml",
        &[
            "case_observations",
            "page_entries",
            "observation_size",
            "artifact_size",
            "case_lifetime",
            "max_cases",
            "max_bytes",
            "erase_expired_after",
            "require_capture",
            "search_by_meaning",
        ],
    ),
];

#[derive(Deserialize)]
pub struct ApplicationFile {
    pub name: Text,
    pub description: Option<String>,
    pub agents: Vec<Text>,
    pub messaging: Option<Vec<Edge>>,
    pub blackboard: Option<ApplicationKeys>,
    pub people: Option<Vec<Spanned<NameOr<Person>>>>,
}

impl Layout for ApplicationFile {
    const KEYS: &[&str] = &["name", "description", "agents", "messaging", "blackboard", "people"];
}

#[derive(Deserialize)]
pub struct Edge {
    pub from: Text,
    pub to: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApplicationKeys {
    #[serde(deserialize_with = "given")]
    pub case_observations: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub page_entries: Option<Spanned<u32>>,
    #[serde(deserialize_with = "given")]
    pub observation_size: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub artifact_size: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub case_lifetime: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub max_cases: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub max_bytes: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub erase_expired_after: Option<Text>,
    #[serde(deserialize_with = "given")]
    pub require_capture: Option<bool>,
    #[serde(deserialize_with = "given")]
    pub search_by_meaning: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub name: String,
    pub description: Option<String>,
}

impl From<String> for Person {
    fn from(name: String) -> Self {
        Self { name, description: None }
    }
}

#[derive(Deserialize)]
pub struct AgentFile {
    pub name: Option<Text>,
    pub description: Option<String>,
    pub blackboard: Option<AgentKeys>,
    pub accept_from: Option<Vec<Text>>,
    pub tools: Option<Vec<Spanned<NameOr<Tool>>>>,
}

impl Layout for AgentFile {
    const KEYS: &[&str] = &["name", "description", "blackboard", "accept_from", "tools"];
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentKeys {
    pub read: bool,
    pub publish: bool,
    pub artifacts: bool,
    pub manage: bool,
    pub tasks: bool,
    pub work: bool,
    pub sign_off: bool,
    pub plans: bool,
    pub findings: bool,
    #[serde(deserialize_with = "given")]
    pub cases: Option<Spanned<Vec<Text>>>,
    pub capabilities: Vec<Text>,
}

#[derive(Deserialize)]
pub struct Tool {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub reads: bool,
}

impl From<String> for Tool {
    fn from(name: String) -> Self {
        Self { name, reads: false }
    }
}
