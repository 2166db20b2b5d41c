//! An error, as every surface gives it.

use blackboard_client::Error;
use serde::Serialize;

use crate::{Report, artifacts::Conflicting, cases::Read};

#[derive(Serialize)]
pub struct Refusal {
    code: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    current_revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    missed: Option<Read>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Box<Refusal>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conflicts: Vec<Conflicting>,
}

impl Refusal {
    pub fn new(error: &Error) -> Self {
        Self {
            code: error.code().to_string(),
            message: error.message.clone(),
            current_revision: error.current_revision,
            missed: error.missed.as_deref().cloned().map(Read::new),
            conflicts: error.conflicts.iter().cloned().map(Conflicting::new).collect(),
            cause: error.cause.as_deref().map(|cause| Box::new(Self::new(cause))),
            erased: error.erased,
        }
    }
}

/// The message goes to standard error. This is what a person needs besides.
impl Report for Refusal {
    fn lines(&self) -> Vec<String> {
        let missed =
            self.missed.iter().flat_map(Read::entry_lines).map(|it| format!("missed {it}"));
        // The message names the first.
        let conflicts = self.conflicts.iter().filter(|_| self.conflicts.len() > 1);
        missed.chain(conflicts.map(Conflicting::line)).collect()
    }
}
