//! The two ways in which an operation fails, kept apart by type.

use blackboard_proto::{Code, Error};

/// Trouble that is local to this replica. Going on would let replicas differ, so the node stops.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The disk failed to read or write, and may work again later.
    #[error("storage failed: {0}")]
    Storage(String),
    /// Stored data is corrupt or missing.
    #[error("stored data is damaged: {0}")]
    Damaged(String),
    /// Intact data that this version does not understand.
    #[error("cannot decode {0}; run the version of Blackboard that wrote it, or a later one")]
    Undecodable(String),
}

/// What a handler fails with.
pub enum Failure {
    /// Every replica gives the caller this error.
    Refused(Error),
    Fault(Fault),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub fn refusal(code: Code, message: impl Into<String>) -> Failure {
    Failure::Refused(Error::new(code, message))
}

pub fn missing(noun: &str, name: &str) -> Failure {
    refusal(Code::NotFound, format!("there is no {noun} {name:?}; check the name"))
}

pub fn taken(noun: &str, name: &str) -> Failure {
    refusal(Code::Conflict, format!("the {noun} {name:?} exists; use it, or choose another name"))
}

/// Turns a refusal into an outcome, and leaves a fault to `?`.
pub fn separate<T>(result: Result<T, Failure>) -> Result<Result<T, Error>, Fault> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Refused(error)) => Ok(Err(error)),
        Err(Failure::Fault(fault)) => Err(fault),
    }
}
