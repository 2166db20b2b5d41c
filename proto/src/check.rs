//! The checks that need no state. A node runs them once, at the edge; the client runs them too,
//! so that a hopeless request is refused before it is sent.

use crate::{
    AcknowledgeRequest, CaptureRequest, Change, Code, EntryKind, Error, FindingState,
    FollowRequest, IssueTokenRequest, Limits, ListFindingsRequest, Manifest, Merge, Moment,
    Observation, Opening, Operation, PollRequest, Resolution, Role, SearchRequest, Severity,
    TaskState, WaitRequest, WriteRequest,
    artifacts::{self, check_path, check_path_prefix},
    change::Intent,
    cursor::Scope,
    json, limits,
    list_findings_request::Scope as FindingScope,
    moment::At,
    search_request::Scope as SearchScope,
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
    operation.wait_ms().map_or(Ok(()), |&it| wait(it))?;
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
        Operation::ListArtifacts(it) => {
            check_path_prefix(&it.prefix)?;
            check_path_prefix(&it.after_path)?;
            moment(&it.at)
        }
        Operation::PlanMerge(it) => merge(it.merge.as_deref().unwrap_or(&Merge::default())),
        Operation::RenewClaim(it) => {
            id("the claim's case", it.claim.as_ref().map_or("", |it| &it.case_id))
        }
        Operation::GetPlan(it) => optional_id("the plan's name", &it.name),
        Operation::GetFinding(it) => moment(&it.at),
        Operation::ListTasks(it) => {
            it.query.iter().try_for_each(|it| known::<TaskState>("state", &it.states))
        }
        Operation::ListFindings(it) => findings(it),
        Operation::MarkMail(it) => at_most("messages", it.sequences.len(), limits::PAGE_ENTRIES),
        Operation::Follow(it) => follow(it),
        Operation::Wait(WaitRequest { cursor, .. })
        | Operation::Acknowledge(AcknowledgeRequest { cursor, .. }) => {
            id("the cursor's name", cursor)
        }
        Operation::Brief(it) => {
            let is_allowed = it.max_bytes == 0 || limits::BRIEFING_BYTES.contains(&it.max_bytes);
            require(is_allowed, "a briefing takes from 1,000 to 100,000 bytes")?;
            optional_id("the plan's name", &it.plan)
                .and(optional_id("the cursor's name", &it.cursor))
        }
        Operation::CheckIn(it) => optional_id("the cursor's name", &it.cursor),
        Operation::DiffArtifact(it) => {
            check_path(&it.path).and(moment(&it.since)).and(moment(&it.at))
        }
        Operation::Search(it) => search(it),
        Operation::GetConnections(it) => require(it.revision > 0, "revisions are counted from 1"),
        Operation::GetActivity(it) => {
            optional_id("case_prefix", &it.case_prefix).and(page_size(it.limit))
        }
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

fn write(
    WriteRequest { case_id, changes, expected_revision, claim, .. }: &WriteRequest,
) -> Result<(), Error> {
    require(!changes.is_empty(), "the write has no changes; add one")?;
    at_most("changes in the write", changes.len(), limits::WRITE_CHANGES)?;
    claim.iter().try_for_each(|it| id("the claim's case", &it.case_id))?;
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
            Intent::ClaimTask(_) => {
                require(index + 1 == changes.len(), "a claim must be the write's last change")?;
            }
            Intent::UpdateTask(it) if it.action().is_holders() => require(
                claim
                    .as_ref()
                    .is_some_and(|claim| claim.case_id == *case_id && claim.task_id == it.task_id),
                "only a task's holder may do this; give the write its claim",
            )?,
            Intent::Fork(_) => require(index == 0, "a fork must be the write's first change")?,
            Intent::Merge(_) => require(changes.len() == 1, "a merge must be a write of its own")?,
            _ => {}
        }
    }
    at_most("patches in the write", patches, limits::WRITE_PATCHES)?;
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
        Intent::CreateTask(it) => return it.check(),
        Intent::UpdateTask(it) => return it.check(),
        Intent::SetPlan(it) => return it.check(),
        Intent::AddFinding(it) => return it.check(),
        Intent::Send(it) => return it.check(),
        Intent::MarkDone(it) => return it.check().map(|()| it.result_summary.len()),
        Intent::MoveFinding(it) => return it.check().map(|()| it.reason.len()),
        Intent::ClaimTask(it) => it.check()?,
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
    at_most("changes in the write", steps, limits::WRITE_CHANGES)?;
    id("fork_id", &merge.fork_id).and_then(|()| moment(&merge.through))
}

fn moment(moment: &Option<Moment>) -> Result<(), Error> {
    match moment.as_ref().and_then(|it| it.at.as_ref()) {
        Some(At::Checkpoint(name)) => id("the checkpoint's name", name),
        _ => Ok(()),
    }
}

fn findings(
    ListFindingsRequest { scope, query, at, .. }: &ListFindingsRequest,
) -> Result<(), Error> {
    match scope {
        Some(FindingScope::CaseId(case_id)) => id("case_id", case_id).and_then(|()| moment(at)),
        _ if at.is_some() => require(false, "only one case can be read as it was; name it"),
        Some(FindingScope::CasePrefix(prefix)) => optional_id("case_prefix", prefix),
        None => Ok(()),
    }?;
    query.iter().try_for_each(|it| {
        known::<Severity>("severity", &it.severities)
            .and(known::<FindingState>("state", &it.states))
    })
}

fn search(request: &SearchRequest) -> Result<(), Error> {
    size("the query", request.query.len(), limits::QUERY_BYTES)?;
    match &request.scope {
        Some(SearchScope::CaseId(case_id)) => id("case_id", case_id),
        Some(SearchScope::CasePrefix(prefix)) => optional_id("case_prefix", prefix),
        None => Ok(()),
    }?;
    require(
        request.skip as usize <= limits::SKIPPED_HITS,
        "a search passes over 1,000 hits at most; narrow it",
    )?;
    optional_id("author", &request.author)
        .and(known::<EntryKind>("kind", &request.kinds))
        .and(page_size(request.limit))
}

fn page_size(limit: u32) -> Result<(), Error> {
    require(limit as usize <= limits::LIST_ITEMS, "the limit must be at most 100")
}

fn follow(FollowRequest { cursor, interests, forget, .. }: &FollowRequest) -> Result<(), Error> {
    id("the cursor's name", cursor)?;
    require(!forget || interests.is_empty(), "a cursor that is forgotten takes no interests")?;
    at_most("interests", interests.len(), limits::LIST_ITEMS)?;
    for interest in interests {
        optional_id("an interest's case", interest.stem())?;
        interest.filter.iter().try_for_each(|it| it.check())?;
    }
    Ok(())
}

fn known<E: TryFrom<i32>>(what: &str, values: &[i32]) -> Result<(), Error> {
    let are_known =
        values.len() <= limits::LIST_ITEMS && values.iter().all(|&it| E::try_from(it).is_ok());
    require(are_known, &format!("the query names a {what} that this version lacks"))
}

pub(crate) fn at_most(what: &str, count: usize, most: usize) -> Result<(), Error> {
    if count > most {
        let message = format!("there are {count} {what}, over the {most} allowed; split them");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

pub(crate) fn wait(wait_ms: u32) -> Result<(), Error> {
    require(wait_ms <= limits::POLL_WAIT_MS, "wait_ms must be at most 60,000")
}

pub(crate) fn title(title: &str) -> Result<(), Error> {
    require(!title.trim().is_empty(), "a title is empty; say what it is about")?;
    size("a title", title.len(), limits::TITLE_BYTES)
}

/// A note, a summary or a reason that must say something.
pub(crate) fn text(what: &str, text: &str) -> Result<(), Error> {
    if text.trim().is_empty() {
        return Err(Error::new(Code::Invalid, format!("{what} is empty; say it in a few words")));
    }
    size(what, text.len(), limits::NOTE_BYTES)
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

pub(crate) fn optional_id(field: &str, value: &str) -> Result<(), Error> {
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
