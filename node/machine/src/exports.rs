//! An administrator's way to read a case. It starts with a write, so the audit log misses none.

use blackboard_proto::{
    Code, Entry, ReadExportRequest, ReadExportResponse, StartExportRequest, StartExportResponse,
    entry::Body,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
};

use crate::{
    ApplicationId, View,
    access::Administrator,
    applications::Application,
    artifacts,
    audit::{self, Act},
    expiry,
    failure::{Failure, refusal},
    history::History,
    ids::Position,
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
    let case = stored(state, application.id, &request.case_id)?.head;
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
    let history = stored(view, id, &export.case_id)?;
    let last = export.revision.min(after_revision.saturating_add(PAGE_ENTRIES as u64));
    let with_content = |mut entry: Entry| {
        if let Some(Body::Artifact(it)) = &mut entry.body {
            it.content = artifacts::content(view, id, Position(entry.position), 0..it.size)?;
        }
        Ok(entry)
    };
    let entries = pages::entries(view, &history, after_revision, last, PAGE_BYTES, with_content)?;
    let reached = after_revision + entries.len() as u64;
    let next_after_revision = (reached < export.revision).then_some(reached);
    Ok(ReadExportResponse { entries, next_after_revision })
}

/// A case that has expired will do.
fn stored<'a>(
    view: &impl View,
    id: ApplicationId,
    case_id: &'a str,
) -> Result<History<'a>, Failure> {
    let history = History::new(view, id, case_id, expiry::written(view, id, case_id)?)?;
    history.head.check_not_erased()?;
    Ok(history)
}
