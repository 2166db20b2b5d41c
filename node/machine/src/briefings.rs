//! An agent's affairs at a glance, for one that has forgotten them and for the host that runs it.
//!
//! Each part comes from its own noun's query. A part that would be refused is left out.

use std::{cmp::Reverse, collections::BTreeSet};

use blackboard_proto::{
    BriefRequest, BriefResponse, Briefing, CheckInRequest, CheckInResponse, Conversation, Entry,
    Finding, FindingQuery, FindingState, GetCaseRequest, GetPlanRequest, Held, LeftOut,
    ListFindingsRequest, Severity, Word, limits::PAGE_ENTRIES, list_findings_request::Scope,
};
use itertools::Itertools;
use prost::Message;

use crate::{
    Caller, Fault, View,
    access::{Agent, Reader},
    failure::{Failure, separate},
    feed, findings, followers,
    history::History,
    mail, openings, plans,
    tasks::{Tasks, holdings::Holdings, views},
    tokens,
    view::Records,
};

/// What each list holds at most. With the largest plan, they all still fit in a message.
const ITEMS: usize = 20;
const LIST_BYTES: usize = 400 << 10;
/// Only their names are listed.
const PLANS: usize = 100;

pub fn check_in(
    view: &impl View,
    agent: &Agent,
    request: &CheckInRequest,
) -> Result<CheckInResponse, Failure> {
    agent.application.check_binding(&request.conversation)?;
    let holdings = Holdings::of(agent.application.id, agent.name);
    let own = holdings.of_conversation(view, id_of(&request.conversation));
    let interests = followers::place(view, agent, &request.cursor)?.unwrap_or_default().interests;
    Ok(CheckInResponse {
        unread_mail: mail::count_unread(view, agent)?,
        held: own.take(PAGE_ENTRIES).try_collect()?,
        cursor_is_unset: agent.grants.read && interests.is_empty(),
        interests,
        now_ms: view.cluster()?.time_ms,
    })
}

/// The node adds the text.
pub fn brief(
    view: &impl View,
    caller: &Caller,
    request: &BriefRequest,
) -> Result<BriefResponse, Failure> {
    let (agent, BriefRequest { case_id, conversation, .. }) = (caller.agent()?, request.clone());
    agent.application.check_binding(&conversation)?;
    let name = request.plan.clone();
    let plan = GetPlanRequest { case_id: case_id.clone(), name, conversation };
    let mut briefing = Briefing {
        identity: Some(tokens::identify(view, caller)?),
        plan: separate(plans::get(view, &agent, &plan))?.ok(),
        held: held(view, &agent, id_of(&request.conversation))?,
        mail: mail::page(view, &agent, 0, false)?.0,
        ..Briefing::default()
    };
    let mut left_out = LeftOut::default();
    let in_case = caller.reader(Some(&case_id), &None).ok();
    if let Some(reader) = &in_case {
        let request = GetCaseRequest { case_id: case_id.clone(), ..Default::default() };
        briefing.case = separate(openings::describe(view, reader, &request))?.ok();
    }
    briefing.shared_plans =
        separate(plans::shared(view, &agent, &plan, PLANS + 1))?.unwrap_or_default();
    left_out.more_shared_plans = briefing.shared_plans.len() > PLANS;
    briefing.shared_plans.truncate(PLANS);
    if let Ok(reader) = caller.reader(None, &None) {
        let case_id = briefing.case.is_some().then_some(&*case_id);
        (briefing.findings, left_out.older_findings) = open_findings(view, &reader, case_id)?;
        (briefing.changes, left_out.older_changes) =
            changes(view, &agent, &reader, case_id, request)?;
    }
    left_out.findings = shorten(&mut briefing.findings);
    left_out.changes = shorten(&mut briefing.changes);
    shorten(&mut briefing.held);
    shorten(&mut briefing.mail);
    let claims = Holdings::of(agent.application.id, agent.name).count(view)?;
    left_out.held = claims.saturating_sub(briefing.held.len() as u64);
    left_out.mail = mail::count_unread(view, &agent)?.saturating_sub(briefing.mail.len() as u64);
    let briefing = Briefing { left_out: Some(left_out), ..briefing };
    Ok(BriefResponse { text: String::new(), briefing: Some(briefing.into()) })
}

fn held(view: &impl View, agent: &Agent, conversation_id: &str) -> Result<Vec<Held>, Fault> {
    let (id, holdings) = (agent.application.id, Holdings::of(agent.application.id, agent.name));
    let others = holdings.all(view).filter_ok(|it| it.conversation_id != conversation_id);
    let mut listed = Vec::new();
    for held in holdings.of_conversation(view, conversation_id).chain(others).take(ITEMS) {
        let held = held?;
        let Some(claim) = held.claim.as_ref().filter(|it| agent.grants.cover(&it.case_id)) else {
            continue;
        };
        let tasks = Tasks::of(&History::load(view, id, &claim.case_id)?);
        let task = views::describe(view, tasks, tasks.known(view, claim.task_id)?)?;
        listed.push(Held { task: Some(task), ..held });
    }
    Ok(listed)
}

/// Among the newest page of each severity, in the case and in the application, until there are
/// enough. Says too whether there may be more.
fn open_findings(
    view: &impl View,
    reader: &Reader,
    case_id: Option<&str>,
) -> Result<(Vec<Finding>, bool), Failure> {
    let page = |scope, severities| {
        let states = [FindingState::Published, FindingState::Acknowledged].map(Into::into).into();
        let query = Some(FindingQuery { states, severities, ..FindingQuery::default() }.into());
        findings::list(view, reader, &ListFindingsRequest { scope, query, ..Default::default() })
    };
    let (mut found, mut seen, mut has_more) = (Vec::new(), BTreeSet::new(), false);
    for severity in Severity::all().map(i32::from).sorted().rev() {
        if found.len() > ITEMS {
            has_more = true;
            break;
        }
        // The case's own come first, so a fork's copy of a finding stands for its parent's.
        for scope in case_id.map(|it| Some(Scope::CaseId(it.into()))).into_iter().chain([None]) {
            let page = page(scope, vec![severity])?;
            found.extend(page.findings.into_iter().filter(|it| seen.insert(it.position)));
            has_more |= page.next_page.is_some();
        }
    }
    let rank = |it: &Finding| {
        Reverse((it.finding.as_ref().map(|it| it.severity), it.recorded_at_ms, it.finding_id))
    };
    Ok((found.into_iter().sorted_by_key(rank).collect(), has_more))
}

/// Newest first. Says too whether it stopped short of the cursor, or of the case's start.
fn changes(
    view: &impl View,
    agent: &Agent,
    reader: &Reader,
    case_id: Option<&str>,
    request: &BriefRequest,
) -> Result<(Vec<Entry>, bool), Failure> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    let Some(follower) = followers::place(view, agent, &request.cursor)? else {
        let Some(case_id) = case_id else { return Ok((entries, false)) };
        let history = History::for_reader(view, reader, case_id)?;
        for revision in (1..=history.head.revision).rev().take(ITEMS) {
            entries.extend(history.at(view, revision)?);
            bytes += entries.last().map_or(0, Entry::encoded_len);
            if bytes >= LIST_BYTES {
                break;
            }
        }
        let has_older = history.head.revision > entries.len() as u64;
        return Ok((entries, has_older));
    };
    let is_wanted = follower.wants(view, agent, id_of(&request.conversation))?;
    let newest = agent.application.counters(view)?.position;
    let (entries, unseen) = feed::backward(view, reader, follower.position, newest, is_wanted)?;
    Ok((entries, unseen > follower.position))
}

/// Returns how many it took off the end.
fn shorten(items: &mut Vec<impl Message>) -> u64 {
    let mut bytes = 0;
    let fit = items.iter().take(ITEMS).take_while(|it| {
        bytes += it.encoded_len();
        bytes <= LIST_BYTES
    });
    let kept = fit.count();
    items.drain(kept..).count() as u64
}

fn id_of(conversation: &Option<Conversation>) -> &str {
    conversation.as_ref().map_or("", |it| &it.id)
}
