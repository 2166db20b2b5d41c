//! An administrator's way to read a case. It starts with a write, so the audit log misses none.

use blackboard_proto::{
    Code, ReadExportRequest, ReadExportResponse, StartExportRequest, StartExportResponse,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
};

use crate::{
    ApplicationId, View,
    access::Administrator,
    applications::Application,
    audit::{self, Act},
    expiry,
    failure::{Failure, refusal},
    keys, pages,
    records::Export,
    transaction::Transaction,
    view::Records,
};

/// Long enough for any case, and short enough that the audit log says when it was read.
const LIFETIME_MS: u64 = 24 * 60 * 60 * 1000;

pub fn start(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &StartExportRequest,
) -> Result<Act, Failure> {
    let application = admin.application(state, &request.tenant, &request.application)?;
    let case = expiry::written(state, application.id, &request.case_id)?;
    case.check_not_erased()?;
    let export = Export {
        credential: admin.caller.id().0.into(),
        application: application.id.0,
        case_id: request.case_id.clone(),
        revision: case.revision,
        expires_at_ms: state.now_ms.saturating_add(LIFETIME_MS),
    };
    let export_id = audit::next_sequence(state, application.tenant.id())?;
    state.put(keys::export(application.tenant.id(), export_id), &export);
    let act = Act::within(&application, StartExportResponse { export_id });
    Ok(act.on(&request.case_id).saying(format!("up to revision {}", case.revision)))
}

pub fn read(
    view: &impl View,
    admin: Administrator,
    &ReadExportRequest { ref tenant, export_id, after_revision }: &ReadExportRequest,
) -> Result<ReadExportResponse, Failure> {
    let (tenant, now_ms) = (admin.tenant(view, tenant)?.id(), view.cluster()?.time_ms);
    let absent = || refusal(Code::NotFound, "this token has no such export; start one");
    let valid = |it: &Export| it.credential == admin.caller.id().0 && it.expires_at_ms > now_ms;
    let export = view.record(&keys::export(tenant, export_id))?.filter(valid).ok_or_else(absent)?;
    let id = Application::load(view, ApplicationId(export.application))?.ok_or_else(absent)?.id;
    let case = expiry::written(view, id, &export.case_id)?;
    case.check_not_erased()?;
    let last = export.revision.min(after_revision.saturating_add(PAGE_ENTRIES as u64));
    let entries = pages::entries(view, id, &case, after_revision, last, PAGE_BYTES)?;
    let reached = after_revision + entries.len() as u64;
    let next_after_revision = (reached < export.revision).then_some(reached);
    Ok(ReadExportResponse { entries, next_after_revision })
}
