//! Starting a case from another's past. `history` says how a fork is then read.

use blackboard_proto::{Code, Entry, Error, Fork, Grants, Origin, entry::Body};

use crate::{
    ApplicationId, View,
    draft::Draft,
    failure::{Failure, missing, refusal, taken},
    history::History,
    ids::CaseNumber,
    keys,
    transaction::Transaction,
};

/// Each call on a fork looks at the heads of all its ancestors.
const MOST_ANCESTORS: usize = 16;

pub fn fork(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    Fork { parent_id, at }: Fork,
) -> Result<(), Failure> {
    let History { application, case_id, head, ancestors, .. } = &mut draft.history;
    let parent = other(state, *application, "the parent", &parent_id)?;
    let revision = parent.revision_at(state, &at)?;
    if !draft.is_first || head.standing {
        return Err(taken("case", case_id));
    } else if parent.ancestors.len() == MOST_ANCESTORS {
        let message =
            format!("forks go {MOST_ANCESTORS} deep; merge this one, and fork its parent");
        return Err(refusal(Code::TooLarge, message));
    }
    state.put(keys::fork(*application, CaseNumber(parent.head.number), case_id), &());
    ancestors.push(parent.head);
    ancestors.extend(parent.ancestors);
    let origin = Origin { parent_id, revision };
    (head.revision, head.merged_through) = (revision, revision);
    head.origin = Some(origin.clone().into());
    Ok(draft.add(Body::Origin(origin))?)
}

/// The second case of a call. A refusal names it, or it would pass for one of the first.
pub fn other<'a>(
    view: &impl View,
    application: ApplicationId,
    role: &str,
    case_id: &'a str,
) -> Result<History<'a>, Failure> {
    match History::accessible(view, application, case_id) {
        Ok(history) if history.head.revision == 0 => Err(missing("case", case_id)),
        Err(Failure::Refused(Error { code, message, .. })) => {
            Err(Error { code, message: format!("{role}: {message}"), ..Error::default() }.into())
        }
        found => found,
    }
}

/// Takes out the ID of any parent, fork or cited case that lies outside the reader's prefixes.
pub fn hide_others(entry: &mut Entry, grants: &Grants) {
    if let Some(Body::Finding(event)) = &mut entry.body
        && let Some(finding) = &mut event.finding
    {
        finding.references.retain(|it| it.case_id.is_empty() || grants.cover(&it.case_id));
    }
    let other = match (&mut entry.body, &mut entry.provenance) {
        (Some(Body::Origin(it)), _) => &mut it.parent_id,
        (Some(Body::Merged(it)), _) => &mut it.fork_id,
        (_, Some(it)) => &mut it.fork_id,
        _ => return,
    };
    hide(other, grants);
}

pub fn hide(case_id: &mut String, grants: &Grants) {
    if !grants.cover(case_id) {
        case_id.clear();
    }
}
