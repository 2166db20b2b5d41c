//! The end of a case's lifetime: setting it, putting it off, and erasing what has passed it.

use blackboard_proto::{Code, ExtendCaseRequest, ExtendCaseResponse, entry::Body};

use crate::{
    ApplicationId, Fault, View, Wake,
    access::Administrator,
    applications::Application,
    audit::Act,
    deadlines,
    draft::{Draft, Fact},
    erasure,
    failure::{Failure, missing, refusal},
    history::History,
    keys,
    records::{Case, Due, Lapse},
    transaction::Transaction,
    view::{Records, decode},
};

/// The most expired cases that one deadline erases. The next one follows at once.
const ERASURES_AT_ONCE: usize = 100;

/// Changes when the case expires. The caller stores the case.
pub fn set(
    state: &mut Transaction<impl View>,
    id: ApplicationId,
    case_id: &str,
    case: &mut Case,
    expires_at_ms: Option<u64>,
) {
    if let Some(old_ms) = std::mem::replace(&mut case.expires_at_ms, expires_at_ms) {
        deadlines::cancel(state, old_ms, id.0, &Due::Expiry(case_id.into()));
        state.delete(keys::lapse(id, old_ms, case_id));
    }
    if let Some(end_ms) = expires_at_ms {
        deadlines::schedule(state, end_ms, id.0, Due::Expiry(case_id.into()));
    }
}

/// Sets when the case expires, as far as this write bears on that.
///
/// A lifetime counts from the first entry, so later changes of the limit leave it alone. The default
/// one holds only while a case has nothing but observations. A fork never outlasts its parent.
pub fn follow(state: &mut Transaction<impl View>, draft: &mut Draft) {
    let History { application: id, case_id, head, ancestors, .. } = &mut draft.history;
    let keeps = |fact: &Fact| !matches!(fact.body, Body::Observation(_) | Body::Merged(_));
    let is_kept = draft.facts.iter().any(keeps);
    if !(draft.is_first || head.provisional && is_kept && ancestors.is_empty()) {
        return;
    }
    let application = draft.author.application;
    let opener = draft.facts.iter().find_map(|fact| match &fact.body {
        Body::Opening(opening) => Some(opening.lifetime_ms),
        _ => None,
    });
    let explicit = [application.settings.limits.case_lifetime_ms, opener];
    let explicit = explicit.into_iter().flatten().filter(|_| draft.is_first);
    let explicit_ms = explicit.filter_map(|it| state.end_of(it)).min();
    let inherited_ms = match ancestors.first() {
        Some(parent) => parent.expires_at_ms,
        None if is_kept || head.standing || explicit_ms.is_some() => None,
        None => state.end_of(application.limits().case_lifetime_ms()),
    };
    let end_ms = explicit_ms.into_iter().chain(inherited_ms).min();
    head.provisional = explicit_ms.is_none() && end_ms.is_some();
    if end_ms != head.expires_at_ms {
        set(state, *id, case_id, head, end_ms);
    }
}

/// The head of a case that has an entry.
pub fn written(view: &impl View, id: ApplicationId, case_id: &str) -> Result<Case, Failure> {
    let case = view.record::<Case>(&keys::case(id, case_id))?.filter(|case| case.revision > 0);
    case.ok_or_else(|| missing("case", case_id))
}

pub fn extend(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &ExtendCaseRequest,
) -> Result<Act, Failure> {
    let application = admin.application(state, &request.tenant, &request.application)?;
    let case = written(state, application.id, &request.case_id)?;
    let History { head: mut case, ancestors, .. } =
        History::new(state, application.id, &request.case_id, case)?;
    case.check_access(state.now_ms)?;
    let expires_at_ms = state.end_of(request.lifetime_ms);
    let end = |end_ms: Option<u64>| end_ms.unwrap_or(u64::MAX);
    if end(expires_at_ms) < end(case.expires_at_ms) {
        let message = "the case already lasts longer than that; give a longer time, or erase it";
        return Err(refusal(Code::Conflict, message));
    } else if ancestors.first().is_some_and(|it| end(it.expires_at_ms) < end(expires_at_ms)) {
        return Err(refusal(Code::Conflict, "a fork cannot outlast its parent; extend that first"));
    }
    set(state, application.id, &request.case_id, &mut case, expires_at_ms);
    state.put(keys::case(application.id, &request.case_id), &case);
    let detail = expires_at_ms.map_or("forever".into(), |_| format!("{} ms", request.lifetime_ms));
    let act = Act::within(&application, ExtendCaseResponse { expires_at_ms });
    Ok(act.on(&request.case_id).saying(detail))
}

/// Time itself has closed the case. This tells its subscribers, and queues it for any erasure that
/// the application asks for, now or later.
pub fn note(
    state: &mut Transaction<impl View>,
    application: &Application,
    case_id: String,
    at_ms: u64,
) -> Result<(), Fault> {
    let case = History::load(state, application.id, &case_id)?.head;
    if case.origin.is_some() && !case.erased {
        state.put(keys::case(application.id, &case_id), &case);
    }
    // A fork's deadline stays behind when its parent's expiry is put off.
    if case.erased || case.expires_at_ms != Some(at_ms) {
        if let Some(end_ms) = case.expires_at_ms.filter(|&end_ms| end_ms > at_ms && !case.erased) {
            deadlines::schedule(state, end_ms, application.id.0, Due::Expiry(case_id));
        }
        return Ok(());
    }
    let lapse = Lapse { case_id: case_id.clone(), expired_at_ms: at_ms };
    state.put(keys::lapse(application.id, at_ms, &case_id), &lapse);
    schedule_erasure(state, application, at_ms);
    state.wakes.push(Wake::Case { application: application.id, case_id, positions: 0..0 });
    Ok(())
}

pub fn schedule_erasure(
    state: &mut Transaction<impl View>,
    application: &Application,
    expired_at_ms: u64,
) {
    if let Some(due_ms) = application.erasure_time(expired_at_ms) {
        deadlines::schedule(state, due_ms, application.id.0, Due::Erasures(()));
    }
}

/// Goes by the delay that is in force now, whatever it was when the deadline was set.
pub fn erase_due(
    state: &mut Transaction<impl View>,
    application: &Application,
) -> Result<(), Fault> {
    let oldest = state.scan(keys::lapses(application.id)).take(ERASURES_AT_ONCE + 1);
    for (index, (_, value)) in oldest.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate() {
        let Lapse { case_id, expired_at_ms } = decode(&value)?;
        let due = application.erasure_time(expired_at_ms).is_some_and(|it| it <= state.now_ms);
        if !due || index == ERASURES_AT_ONCE {
            schedule_erasure(state, application, expired_at_ms);
            break;
        }
        erasure::close_case(state, application, &case_id)?;
    }
    Ok(())
}

impl Application {
    fn erasure_time(&self, expired_at_ms: u64) -> Option<u64> {
        let delay_ms = self.settings.limits.erase_expired_after_ms();
        (delay_ms > 0).then(|| expired_at_ms.saturating_add(delay_ms))
    }
}
