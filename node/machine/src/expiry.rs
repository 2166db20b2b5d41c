//! The end of a case's lifetime: setting it, putting it off, and erasing what has passed it.

use blackboard_proto::{Code, ExtendCaseRequest, ExtendCaseResponse};

use crate::{
    ApplicationId, Fault, View, Wake,
    access::Administrator,
    applications::Application,
    audit::Act,
    deadlines, erasure,
    failure::{Failure, missing, refusal},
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
    let mut case = written(state, application.id, &request.case_id)?;
    case.check_access(state.now_ms)?;
    let expires_at_ms = state.end_of(request.lifetime_ms);
    if expires_at_ms.unwrap_or(u64::MAX) < case.expires_at_ms.unwrap_or(u64::MAX) {
        let message = "the case already lasts longer than that; give a longer time, or erase it";
        return Err(refusal(Code::Conflict, message));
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
) {
    let lapse = Lapse { case_id: case_id.clone(), expired_at_ms: at_ms };
    state.put(keys::lapse(application.id, at_ms, &case_id), &lapse);
    schedule_erasure(state, application, at_ms);
    state.wakes.push(Wake::Case { application: application.id, case_id, positions: 0..0 });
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
        let case = state.required(&keys::case(application.id, &case_id))?;
        erasure::close_case(state, application, &case_id, case)?;
    }
    Ok(())
}

impl Application {
    fn erasure_time(&self, expired_at_ms: u64) -> Option<u64> {
        let delay_ms = self.settings.limits.erase_expired_after_ms();
        (delay_ms > 0).then(|| expired_at_ms.saturating_add(delay_ms))
    }
}
