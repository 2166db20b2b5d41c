//! One error type serves the machine, the wire and the client.

use std::fmt;

use crate::{Code, Conflict, Error};

impl Error {
    /// An error whose `message` gives the cause and says what to do next.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), ..Self::default() }
    }

    /// Fails if there is any conflict, with a message that names the first and ends in `advice`.
    pub fn of_conflicts(conflicts: Vec<Conflict>, advice: &str) -> Result<(), Self> {
        let Some(Conflict { path, reason, .. }) = conflicts.first() else { return Ok(()) };
        let others = match conflicts.len() - 1 {
            0 => String::new(),
            others => format!(" (and {others} more)"),
        };
        let message = format!("{path:?}: {reason}{others}; {advice}");
        Err(Self { conflicts, ..Self::new(Code::Conflict, message) })
    }

    /// Whether the same call, with the same operation ID, may succeed later.
    pub fn is_retryable(&self) -> bool {
        matches!(self.code(), Code::Overloaded | Code::Unavailable | Code::OutcomeUnknown)
    }

    /// Whether the write may be recorded in spite of this error. If not, it never will be.
    pub fn may_have_applied(&self) -> bool {
        self.code() == Code::OutcomeUnknown
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BLACKBOARD_{}", self.as_str_name())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}
