//! Findings: an agent's claims, and what others made of them.
//!
//! The entry that adds one holds it whole, and each later one only its new state. They share a name
//! in the index, so a fork and a past revision see a finding as they see an artifact.

use blackboard_proto::{
    Code, Entry, Finding, FindingEvent, FindingQuery, FindingState, GetFindingRequest,
    GetFindingResponse, ListFindingsRequest, ListFindingsResponse, MoveFinding, NewFinding,
    ReferenceKind, Severity, TaskAction, Word, entry::Body, limits::PAGE_BYTES,
    list_findings_request::Scope,
};
use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

use crate::{
    Fault, View,
    access::{Reader, denied},
    deadlines,
    draft::Draft,
    failure::{Failure, refusal, separate},
    forks,
    history::History,
    ids::{CaseNumber, Position},
    keys,
    names::Name,
    records::Due,
    transaction::Transaction,
    view::Records,
};

/// The findings that a page looks at.
const PAGE: usize = 256;

pub fn add(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut finding: NewFinding,
) -> Result<(), Failure> {
    for reference in finding.references.iter_mut().filter(|it| it.is_on_board()) {
        if reference.case_id == draft.history.case_id {
            reference.case_id.clear();
        }
        let other = Some(&*reference.case_id).filter(|it| !it.is_empty());
        check_entry(state, draft, other, reference.kind(), reference.revision)?;
    }
    let expires_at_ms = state.end_of(finding.lifetime_ms);
    // Only applied time expires anything.
    expires_at_ms.into_iter().for_each(|it| deadlines::schedule(state, it, 0, Due::Moment(())));
    let event = FindingEvent {
        finding_id: draft.next().0,
        state: if finding.draft { FindingState::Draft } else { FindingState::Published }.into(),
        topic: finding.topic.clone(),
        reason: String::new(),
        finding: Some(finding),
        expires_at_ms,
    };
    Ok(draft.add(Body::Finding(event.into()))?)
}

/// Checks that a revision of the write's case, or of another, is what `kind` says.
pub fn check_entry(
    view: &impl View,
    draft: &mut Draft,
    other: Option<&str>,
    kind: ReferenceKind,
    revision: u64,
) -> Result<(), Failure> {
    let (author, id) = (draft.author, draft.history.application);
    let body = match other {
        None => draft.body_at(view, revision)?,
        Some(case_id) => {
            author.require(author.grants.read, "read")?;
            author.check_case(case_id)?;
            forks::other(view, id, "a reference's case", case_id)?
                .at(view, revision)?
                .and_then(|it| it.body)
        }
    };
    draft.touch(1 + body.as_ref().map_or(0, Body::encoded_len) / 4096)?;
    let found = match body {
        Some(Body::Observation(_)) => ReferenceKind::Observation,
        Some(Body::Artifact(it)) if !it.deleted => ReferenceKind::Artifact,
        Some(Body::Finding(it)) if it.finding.is_some() => ReferenceKind::Finding,
        Some(Body::Task(it))
            if it.update.as_ref().is_some_and(|it| it.action() == TaskAction::Create) =>
        {
            ReferenceKind::Task
        }
        _ => ReferenceKind::Unspecified,
    };
    let message =
        format!("there is no {} at revision {revision}; cite one that exists", kind.word());
    if found == kind { Ok(()) } else { Err(refusal(Code::NotFound, message)) }
}

pub fn move_to(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    request: MoveFinding,
) -> Result<(), Failure> {
    use FindingState::*;
    let (finding_id, to) = (request.finding_id, request.state());
    if draft.facts.iter().any(|it| Name::of(&it.body) == Some(Name::Finding(finding_id))) {
        return Err(refusal(
            Code::Invalid,
            "the write changes one finding twice; make that two writes",
        ));
    }
    let finding = find(state, &draft.history, finding_id, draft.history.head.revision)?
        .ok_or_else(|| absent(finding_id))?;
    let message = match (finding.state(), to) {
        _ if has_expired(&finding, state.now_ms) => {
            format!("finding {finding_id} has expired; add a new one")
        }
        (Draft, Published | Rejected) if finding.author != draft.author.name => {
            return Err(denied("only its author may publish or withdraw a draft").into());
        }
        (Draft, Published | Rejected)
        | (Published, Acknowledged)
        | (Published | Acknowledged, Resolved | Rejected) => {
            let (topic, reason) = (finding.finding.unwrap_or_default().topic, request.reason);
            let event =
                FindingEvent { finding_id, state: to.into(), topic, reason, ..Default::default() };
            return Ok(draft.add(Body::Finding(event.into()))?);
        }
        (from, _) => {
            format!("finding {finding_id} is {}, and cannot become {}", from.word(), to.word())
        }
    };
    Err(refusal(Code::Conflict, message))
}

/// The finding as it was at revision `last`.
pub fn find(
    view: &impl View,
    history: &History,
    finding_id: u64,
    last: u64,
) -> Result<Option<Finding>, Fault> {
    let versions = history.versions(view, Name::Finding(finding_id), last);
    let mut moves: Vec<Entry> =
        versions.map(|it| history.entry(view, Position(it?.position))).try_collect()?;
    let state = moves.first().and_then(Entry::finding).map_or(0, |it| it.state);
    let Some(Entry { case_id, author, recorded_at_ms, position, body, .. }) = moves.pop() else {
        return Ok(None);
    };
    let Some(Body::Finding(added)) = body else { return Ok(None) };
    moves.reverse();
    let FindingEvent { finding, expires_at_ms, .. } = *added;
    Ok(Some(Finding {
        case_id,
        finding_id,
        author,
        recorded_at_ms,
        finding,
        state,
        expires_at_ms,
        moves,
        position,
    }))
}

pub fn get(
    view: &impl View,
    reader: &Reader,
    request: &GetFindingRequest,
) -> Result<GetFindingResponse, Failure> {
    let history = History::for_reader(view, reader, &request.case_id)?;
    let found = find(view, &history, request.finding_id, history.revision_at(view, &request.at)?)?;
    Ok(GetFindingResponse {
        finding: Some(found.ok_or_else(|| absent(request.finding_id))?.into()),
    })
}

/// The one case that a listing is about, unless it is about a prefix.
pub fn case_of(request: &ListFindingsRequest) -> Option<&str> {
    match request.scope.as_ref()? {
        Scope::CaseId(case_id) => Some(case_id),
        Scope::CasePrefix(_) => None,
    }
}

/// A page starts at a finding's ID within a case, and at its position across cases.
pub fn list(
    view: &impl View,
    reader: &Reader,
    request: &ListFindingsRequest,
) -> Result<ListFindingsResponse, Failure> {
    let (id, now_ms, first) =
        (reader.application.id, view.cluster()?.time_ms, request.page.unwrap_or(u64::MAX));
    let query = request.query.as_deref().cloned().unwrap_or_default();
    let prefix = match &request.scope {
        None => "",
        Some(Scope::CasePrefix(prefix)) => prefix,
        Some(Scope::CaseId(case_id)) => {
            let history = History::for_reader(view, reader, case_id)?;
            let last = history.revision_at(view, &request.at)?;
            // Each case holds those that were added in its own revisions.
            let ids = highest_first(&query, |severity| {
                history.strands(last).flat_map(move |(case, through)| {
                    let key = |it| Name::Severity(severity, it).key(id, CaseNumber(case.number));
                    view.scan(key(first.min(through).max(case.inherited()))..key(case.inherited()))
                })
            });
            return Ok(page(ids, &query, now_ms, |it| find(view, &history, it, last))?);
        }
    };
    let positions = highest_first(&query, |severity| {
        let key = |position| keys::finding(id, severity, Position(position));
        view.scan(key(first)..key(0))
    });
    let look_up = |position| {
        let entry: Entry = view.required(&keys::entry(id, Position(position)))?;
        if !(entry.case_id.starts_with(prefix) && reader.grants.cover(&entry.case_id)) {
            return Ok(None);
        }
        match separate(History::for_reader(view, reader, &entry.case_id))? {
            Ok(history) => find(view, &history, entry.revision, history.head.revision),
            Err(_) => Ok(None),
        }
    };
    Ok(page(positions, &query, now_ms, look_up)?)
}

/// The numbers in the keys of each severity that the query wants.
fn highest_first<I: Iterator<Item = Result<(keys::Key, Bytes), Fault>>>(
    query: &FindingQuery,
    scan: impl Fn(i32) -> I,
) -> impl Iterator<Item = Result<u64, Fault>> {
    let severities = Severity::all().map(i32::from).filter(|&it| among(&query.severities, it));
    let numbers = severities.map(|it| scan(it).map_ok(|(key, _)| keys::descending(&key)));
    // A fault comes first, and so is not passed over.
    let rank = |it: &Result<u64, Fault>| *it.as_ref().unwrap_or(&u64::MAX);
    numbers.kmerge_by(move |a, b| rank(a) > rank(b))
}

fn page(
    mut places: impl Iterator<Item = Result<u64, Fault>>,
    FindingQuery { topic, author, states, with_expired, .. }: &FindingQuery,
    now_ms: u64,
    look_up: impl Fn(u64) -> Result<Option<Finding>, Fault>,
) -> Result<ListFindingsResponse, Fault> {
    let (mut findings, mut bytes) = (Vec::new(), 0);
    for place in places.by_ref().take(PAGE) {
        let Some(found) = look_up(place?)? else { continue };
        bytes += found.encoded_len();
        if found.finding.as_ref().is_some_and(|it| topic.is_empty() || it.topic == *topic)
            && (author.is_empty() || found.author == *author)
            && among(states, found.state)
            && (*with_expired || !has_expired(&found, now_ms))
        {
            findings.push(found);
        }
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok(ListFindingsResponse { findings, next_page: places.next().transpose()? })
}

fn among(wanted: &[i32], actual: i32) -> bool {
    wanted.is_empty() || wanted.contains(&actual)
}

pub fn has_expired(finding: &Finding, now_ms: u64) -> bool {
    finding.expires_at_ms.is_some_and(|end_ms| end_ms <= now_ms)
}

fn absent(finding_id: u64) -> Failure {
    refusal(Code::NotFound, format!("the case has no finding {finding_id}; list its findings"))
}
