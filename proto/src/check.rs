//! The checks that need no state. A node runs them once, at the edge; the client runs them too,
//! so that a hopeless request is refused before it is sent.

use crate::{
    Change, Code, Error, Limits, Operation, PollRequest, WriteRequest, change::Intent,
    cursor::Scope, json, limits,
};

/// An operation that is well formed and within the fixed limits.
#[derive(Clone, Debug)]
pub struct Checked(Operation);

impl Checked {
    /// Checks `operation`, and names the field at fault if it fails.
    pub fn new(operation: impl Into<Operation>) -> Result<Self, Error> {
        let operation = operation.into();
        check(&operation)?;
        Ok(Self(operation))
    }

    /// The check alone.
    pub fn check(operation: &Operation) -> Result<(), Error> {
        check(operation)
    }

    /// The operation itself.
    pub fn operation(&self) -> &Operation {
        &self.0
    }

    /// The operation itself, by value.
    pub fn into_operation(self) -> Operation {
        self.0
    }
}

fn check(operation: &Operation) -> Result<(), Error> {
    match operation {
        Operation::Write(request) => write(request),
        Operation::Read(request) => id("case_id", &request.case_id),
        Operation::ListCases(request) => {
            optional_id("prefix", &request.prefix)?;
            optional_id("after_case_id", &request.after_case_id)
        }
        Operation::Poll(request) => poll(request),
        Operation::CreateTenant(request) => {
            id("operation_id", &request.operation_id)?;
            id("tenant", &request.tenant)
        }
        Operation::CreateApplication(request) => {
            administration(&request.operation_id, &request.tenant, &request.application)?;
            application_limits(request.limits.unwrap_or_default())
        }
        Operation::SetLimits(request) => {
            administration(&request.operation_id, &request.tenant, &request.application)?;
            application_limits(request.limits.unwrap_or_default())
        }
        Operation::IssueToken(request) => {
            administration(&request.operation_id, &request.tenant, &request.application)?;
            id("agent", &request.agent)?;
            require(request.token_sha256.len() == 32, "token_sha256 must be 32 bytes")
        }
    }
}

fn write(request: &WriteRequest) -> Result<(), Error> {
    id("case_id", &request.case_id)?;
    id("operation_id", &request.operation_id)?;
    require(!request.changes.is_empty(), "the write has no changes; add one")?;
    if request.changes.len() > limits::WRITE_CHANGES {
        let message = format!("a write holds up to {} changes; split it", limits::WRITE_CHANGES);
        return Err(Error::new(Code::TooLarge, message));
    }
    let mut bytes = 0;
    for Change { intent } in &request.changes {
        let Some(Intent::Publish(observation)) = intent else {
            return require(false, "a change is empty, or of a kind that this version lacks");
        };
        require(
            request.expected_revision.is_some(),
            "publishing needs expected_revision; read the case and send its revision",
        )?;
        id("tool", &observation.tool)?;
        optional_id("conversation_id", &observation.conversation_id)?;
        size("the observation", observation.json_bytes(), limits::OBSERVATION_BYTES)?;
        bytes += observation.json_bytes();
        size("the write", bytes, limits::WRITE_BYTES)?;
        if !observation.arguments_json.is_empty() {
            json::check("the arguments' text", &observation.arguments_json)?;
        }
        json::check("the result", &observation.result_json)?;
    }
    Ok(())
}

fn poll(request: &PollRequest) -> Result<(), Error> {
    require(request.wait_ms <= limits::POLL_WAIT_MS, "wait_ms must be at most 60,000")?;
    match request.cursor.as_ref().and_then(|cursor| cursor.scope.as_ref()) {
        Some(Scope::CaseId(case_id)) => id("case_id", case_id),
        Some(Scope::CasePrefix(prefix)) => optional_id("case_prefix", prefix),
        None => require(false, "the cursor needs a case_id or a case_prefix"),
    }
}

fn administration(operation_id: &str, tenant: &str, application: &str) -> Result<(), Error> {
    id("operation_id", operation_id)?;
    id("tenant", tenant)?;
    id("application", application)
}

fn application_limits(wanted: Limits) -> Result<(), Error> {
    let within =
        |value: Option<u32>, most| value.is_none_or(|v| (1..=most).contains(&(v as usize)));
    require(within(wanted.page_entries, limits::PAGE_ENTRIES), "page_entries must be 1 to 1,000")?;
    require(
        within(wanted.observation_bytes, limits::OBSERVATION_BYTES),
        "observation_bytes must be 1 to 1,048,576",
    )?;
    require(
        wanted.case_lifetime_ms() <= limits::LIFETIME_MS,
        "case_lifetime_ms must be at most 1,000 years; lift the limit to keep cases forever",
    )
}

fn id(field: &str, value: &str) -> Result<(), Error> {
    if value.is_empty() {
        return Err(Error::new(Code::Invalid, format!("{field} is empty; give one")));
    }
    optional_id(field, value)
}

fn optional_id(field: &str, value: &str) -> Result<(), Error> {
    if value.len() > limits::ID_BYTES {
        let (bytes, most) = (value.len(), limits::ID_BYTES);
        let message = format!("{field} is {bytes} bytes long; shorten it to {most}");
        return Err(Error::new(Code::Invalid, message));
    }
    Ok(())
}

fn size(what: &str, bytes: usize, most: usize) -> Result<(), Error> {
    if bytes > most {
        let message =
            format!("{what} has {bytes} bytes of JSON, over the {most} allowed; split it");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

fn require(condition: bool, message: &str) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::new(Code::Invalid, message)) }
}
