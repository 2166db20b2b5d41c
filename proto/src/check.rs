//! The checks that need no state. A node runs them once, at the edge; the client runs them too,
//! so that a hopeless request is refused before it is sent.

use crate::{
    CaptureRequest, Change, Code, Error, IssueTokenRequest, Limits, Manifest, Merge, Moment,
    Observation, Opening, Operation, PollRequest, Resolution, Role, WriteRequest,
    artifacts::{self, check_path, check_path_prefix},
    change::Intent,
    cursor::Scope,
    json, limits,
    moment::At,
    token,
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
    shared_fields(operation)?;
    match operation {
        Operation::Write(it) => write(it),
        Operation::ListCases(it) => listing(&it.prefix, &it.after_case_id),
        Operation::ListStoredCases(it) => listing(&it.prefix, &it.after_case_id),
        Operation::Poll(it) => poll(it),
        Operation::Read(it) => moment(&it.at),
        Operation::GetCase(it) => moment(&it.at),
        Operation::ReadArtifact(it) => check_path(&it.path).and_then(|()| moment(&it.at)),
        Operation::ListVersions(it) => check_path(&it.path).and_then(|()| moment(&it.at)),
        Operation::ListArtifacts(it) => check_path_prefix(&it.prefix).and_then(|()| moment(&it.at)),
        Operation::PlanMerge(it) => merge(it.merge.as_deref().unwrap_or(&Merge::default())),
        Operation::Capture(it) => capture(it),
        Operation::Deploy(it) => match &it.manifest {
            Some(manifest) => Manifest::check_name(&it.application).and_then(|()| manifest.check()),
            None => require(false, "the manifest is missing; give one"),
        },
        Operation::CreateApplication(it) => it.limits.as_deref().map_or(Ok(()), Limits::check),
        Operation::SetLimits(it) => it.limits.as_deref().map_or(Ok(()), Limits::check),
        Operation::ListApplications(it) => optional_id("after_application", &it.after_application),
        Operation::ListTenants(it) => optional_id("after_tenant", &it.after_tenant),
        Operation::IssueToken(it) => issue_token(it),
        Operation::RotateToken(it) => {
            token_id(&it.token_id)?;
            token_hash(&it.token_sha256)?;
            lifetime("grace_ms", it.grace_ms)
        }
        Operation::RevokeToken(it) => token_id(&it.token_id),
        Operation::ListTokens(it) if !it.after_token_id.is_empty() => token_id(&it.after_token_id),
        Operation::ExtendCase(it) => lifetime("lifetime_ms", it.lifetime_ms),
        Operation::CreateTenant(it) => id("tenant", &it.tenant),
        Operation::EraseTenant(it) => id("tenant", &it.tenant),
        _ => Ok(()),
    }
}

fn shared_fields(operation: &Operation) -> Result<(), Error> {
    operation.case_id().map_or(Ok(()), |it| id("case_id", it))?;
    operation.operation_id().map_or(Ok(()), |it| id("operation_id", it))?;
    optional_id("tenant", operation.tenant().unwrap_or_default())?;
    match (operation, operation.application()) {
        (Operation::IssueToken(_) | Operation::ListTokens(_), Some(name)) => {
            optional_id("application", name)?;
        }
        (_, name) => name.map_or(Ok(()), |it| id("application", it))?,
    }
    let conversation = operation.conversation().and_then(Option::as_ref);
    conversation.map_or(Ok(()), |it| optional_id("the conversation's id", &it.id))
}

fn listing(prefix: &str, after_case_id: &str) -> Result<(), Error> {
    optional_id("prefix", prefix)?;
    optional_id("after_case_id", after_case_id)
}

fn write(WriteRequest { changes, expected_revision, .. }: &WriteRequest) -> Result<(), Error> {
    require(!changes.is_empty(), "the write has no changes; add one")?;
    count("changes", changes.len(), limits::WRITE_CHANGES)?;
    let (mut bytes, mut patches, mut publishes) = (0, 0, false);
    for (index, change) in changes.iter().enumerate() {
        let unknown =
            || Error::new(Code::Invalid, "a change is empty, or of a kind that this version lacks");
        let intent = change.intent.as_ref().ok_or_else(unknown)?;
        bytes += self::intent(intent)?;
        size("the write", bytes, limits::WRITE_BYTES)?;
        let earlier = || changes[..index].iter();
        if let Some((path, _)) = change.artifact() {
            check_path(path)?;
            let is_new = earlier().filter_map(Change::artifact).all(|it| it.0 != path);
            require(is_new, "the write changes one path twice; make that one change")?;
        }
        match intent {
            Intent::Publish(_) | Intent::PublishEvidence(_) => publishes = true,
            Intent::Patch(it) => patches += it.patches.len(),
            Intent::Fork(_) => require(index == 0, "a fork must be the write's first change")?,
            Intent::Merge(_) => require(changes.len() == 1, "a merge must be a write of its own")?,
            _ => {}
        }
    }
    count("patches", patches, limits::WRITE_PATCHES)?;
    require(
        expected_revision.is_some() || !publishes,
        "publishing needs expected_revision; read the case and send its revision",
    )
}

/// Returns the bytes of content that it adds to its write.
fn intent(intent: &Intent) -> Result<usize, Error> {
    match intent {
        Intent::Publish(it) => return observation(it).map(|()| it.json_bytes()),
        Intent::Put(it) => return it.check(),
        Intent::Patch(it) => return it.check(),
        Intent::Open(it) => return opening(it),
        Intent::PublishEvidence(evidence_id) => id("evidence_id", evidence_id)?,
        Intent::Delete(it) => artifacts::guard(it.expected_version, it.overwrite)?,
        Intent::SetStatus(status) => id("the status", status)?,
        Intent::Checkpoint(it) => {
            id("the checkpoint's name", &it.name)?;
            let is_number = it.name.parse::<u64>().is_ok();
            require(
                !is_number,
                "a number would pass for a revision; name the checkpoint otherwise",
            )?;
        }
        Intent::Fork(it) => id("parent_id", &it.parent_id).and_then(|()| moment(&it.at))?,
        Intent::Merge(it) => merge(it)?,
    }
    Ok(0)
}

fn opening(Opening { goal, metadata_json, lifetime_ms }: &Opening) -> Result<usize, Error> {
    let bytes = goal.len() + metadata_json.len();
    size("the goal, with the metadata,", bytes, limits::OPENING_BYTES)?;
    if !metadata_json.is_empty() {
        json::check("the metadata", metadata_json)?;
    }
    lifetime("lifetime_ms", *lifetime_ms).map(|()| bytes)
}

fn merge(merge: &Merge) -> Result<(), Error> {
    let is_known = Resolution::try_from(merge.resolution).is_ok();
    require(is_known, "the resolution is one that this version lacks")?;
    let steps = merge.plan.as_ref().map_or(0, |it| it.steps.len());
    count("changes", steps, limits::WRITE_CHANGES)?;
    id("fork_id", &merge.fork_id).and_then(|()| moment(&merge.through))
}

fn moment(moment: &Option<Moment>) -> Result<(), Error> {
    match moment.as_ref().and_then(|it| it.at.as_ref()) {
        Some(At::Checkpoint(name)) => id("the checkpoint's name", name),
        _ => Ok(()),
    }
}

fn count(what: &str, count: usize, most: usize) -> Result<(), Error> {
    if count > most {
        let message = format!("a write holds up to {most} {what}; split it");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

fn observation(observation: &Observation) -> Result<(), Error> {
    id("tool", &observation.tool)?;
    optional_id("conversation_id", &observation.conversation_id)?;
    size("the observation", observation.json_bytes(), limits::OBSERVATION_BYTES)?;
    if !observation.arguments_json.is_empty() {
        json::check("the arguments' text", &observation.arguments_json)?;
    }
    json::check("the result", &observation.result_json)
}

fn capture(request: &CaptureRequest) -> Result<(), Error> {
    id("agent", &request.agent)?;
    id("the conversation's id", request.conversation.as_ref().map_or("", |it| &it.id))?;
    observation(request.observation.as_deref().unwrap_or(&Observation::default()))
}

fn poll(request: &PollRequest) -> Result<(), Error> {
    require(request.wait_ms <= limits::POLL_WAIT_MS, "wait_ms must be at most 60,000")?;
    request.cursor.iter().flat_map(|it| &it.filter).try_for_each(|it| it.check())?;
    match request.cursor.as_ref().and_then(|cursor| cursor.scope.as_ref()) {
        Some(Scope::CaseId(case_id)) => id("case_id", case_id),
        Some(Scope::CasePrefix(prefix)) => optional_id("case_prefix", prefix),
        None => require(false, "the cursor needs a case_id or a case_prefix"),
    }
}

fn issue_token(request: &IssueTokenRequest) -> Result<(), Error> {
    match Role::try_from(request.role) {
        Ok(Role::Agent | Role::Host) => id("application", &request.application)?,
        Ok(Role::Administrator) => require(
            request.application.is_empty(),
            "an administrator's token is for a whole tenant; leave the application out",
        )?,
        Ok(Role::Operator) => require(
            request.application.is_empty() && request.tenant.is_empty(),
            "an operator's token is for the whole cluster; leave the tenant and application out",
        )?,
        Err(_) => require(false, "the role is of a kind that this version lacks")?,
    }
    id("name", &request.name)?;
    token_hash(&request.token_sha256)?;
    lifetime("lifetime_ms", request.lifetime_ms)
}

fn token_hash(hash: &[u8]) -> Result<(), Error> {
    require(hash.len() == 32, "token_sha256 must be 32 bytes")
}

/// The message leaves the value out, since it may be a token that was given by mistake.
fn token_id(text: &str) -> Result<(), Error> {
    let decoded = hex::decode_to_slice(text, &mut [0; token::ID_BYTES]);
    require(decoded.is_ok(), "a token's ID is 32 hexadecimal digits; list the tokens to find it")
}

pub(crate) fn lifetime(field: &str, ms: u64) -> Result<(), Error> {
    require(ms <= limits::LIFETIME_MS, &format!("{field} must be at most 1,000 years"))
}

pub(crate) fn id(field: &str, value: &str) -> Result<(), Error> {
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

pub(crate) fn size(what: &str, bytes: usize, most: usize) -> Result<(), Error> {
    if bytes > most {
        let message = format!("{what} has {bytes} bytes, over the {most} allowed; split it");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

pub(crate) fn require(condition: bool, message: &str) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::new(Code::Invalid, message)) }
}
