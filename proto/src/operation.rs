//! Ties each request message to its response, from the table that the build derives.

use crate::{
    Answer, ClaimTask, Code, Error, Operation, Request, Response, WriteRequest, change::Intent,
};

include!(concat!(env!("OUT_DIR"), "/operations.rs"));

/// What came of an operation.
pub type Outcome = Result<Answer, Error>;

/// A request message, which knows the type of its response.
pub trait Typed: Into<Operation> {
    /// The response message.
    type Response: Into<Answer>;

    /// Takes this operation's response out of an answer.
    fn response(answer: Answer) -> Result<Self::Response, Error>;
}

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        impl Operation {
            /// The name of every operation.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// The operation's name in the schema, such as `list_cases`.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => stringify!($name),)* }
            }

            /// Whether the operation goes through the replicated log.
            pub fn writes(&self) -> bool {
                match self { $(Self::$variant(_) => $writes,)* }
            }
        }

        $(
            impl From<crate::$request> for Operation {
                fn from(request: crate::$request) -> Self {
                    Self::$variant(request)
                }
            }

            impl From<crate::$response> for Answer {
                fn from(response: crate::$response) -> Self {
                    Self::$variant(response)
                }
            }

            impl Typed for crate::$request {
                type Response = crate::$response;

                fn response(answer: Answer) -> Result<Self::Response, Error> {
                    match answer {
                        Answer::$variant(response) => Ok(response),
                        _ => Err(unintelligible()),
                    }
                }
            }
        )*
    };
}

with_operations!(implement);

impl Operation {
    /// How long the node may hold it, waiting for something to happen.
    pub fn patience_ms(&self) -> u32 {
        match self {
            Self::Write(write) => write.claiming().map_or(0, |it| it.wait_ms),
            other => other.wait_ms().copied().unwrap_or(0),
        }
    }

    /// Shortens that time to at most `most_ms`.
    pub fn limit_patience(&mut self, most_ms: u32) {
        let limit = |wait_ms: &mut u32| *wait_ms = most_ms.min(*wait_ms);
        match self {
            Self::Write(write) => {
                if let Some(Intent::ClaimTask(it)) =
                    write.changes.last_mut().and_then(|it| it.intent.as_mut())
                {
                    limit(&mut it.wait_ms);
                }
            }
            other => other.wait_ms_mut().into_iter().for_each(limit),
        }
    }
}

impl WriteRequest {
    /// Its claim of a task, which can only be its last change.
    pub fn claiming(&self) -> Option<&ClaimTask> {
        match self.changes.last()?.intent.as_ref()? {
            Intent::ClaimTask(claim) => Some(claim),
            _ => None,
        }
    }
}

impl From<Operation> for Request {
    fn from(operation: Operation) -> Self {
        Self { operation: Some(operation) }
    }
}

impl From<Outcome> for Response {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Ok(answer) => Self { answer: Some(answer), error: None },
            Err(error) => Self { answer: None, error: Some(error) },
        }
    }
}

impl From<Response> for Outcome {
    fn from(response: Response) -> Self {
        response.answer.ok_or_else(|| response.error.unwrap_or_else(unintelligible))
    }
}

fn unintelligible() -> Error {
    Error::new(Code::OutcomeUnknown, "the node's answer fits no request; check its version")
}
