//! Findings.

use blackboard_client::{
    Finding, FindingQuery, FindingState, NewFinding, Reference, Result, Severity,
};
use blackboard_proto::{ListFindingsRequest, list_findings_request::Scope};
use blackboard_reports::{coordination::finding, tasks::created};

use super::{Call, Target, Tool, if_reader};
use crate::{
    answer::Answer,
    arguments::{arguments, invalid, number_before},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes(
            "finding_add",
            |it| it.findings,
            add,
            "Publish a conclusion of yours for others to act on.",
        ),
        Tool::reads(
            "finding_list",
            if_reader,
            list,
            "List a case's findings, or with case_prefix those of many, newest first.",
        ),
        Tool::writes(
            "finding_update",
            |it| it.findings,
            update,
            "Move a finding on. Resolving or rejecting needs a reason.",
        ),
    ]
}

arguments! {
    pub struct Add {
        topic: String,
        title: String,
        content: Option<String>,
        severity: Option<Severity>,
        /// 0 to 1
        confidence: Option<f64>,
        /// URL, file:PATH:10-20, observation:N, artifact:VERSION, task:N, finding:N
        references: Option<Vec<Reference>>,
        draft: bool,
        target: Target,
    }

    pub struct List {
        topic: Option<String>,
        author: Option<String>,
        min_severity: Option<Severity>,
        states: Option<Vec<FindingState>>,
        /// As left_out gives it
        after: Option<String>,
        case_id: Option<String>,
        case_prefix: Option<String>,
    }

    pub struct Update {
        finding_id: u64,
        state: FindingState,
        reason: Option<String>,
        target: Target,
    }
}

async fn add(call: Call, it: Add) -> Result<Answer> {
    let new = NewFinding {
        topic: it.topic,
        title: it.title,
        content: it.content.unwrap_or_default(),
        confidence: it.confidence,
        severity: it.severity.unwrap_or_default().into(),
        lifetime_ms: 0,
        references: it.references.unwrap_or_default(),
        draft: it.draft,
    };
    Ok(Answer::of(created("finding", call.write(it.target, |case| case.add_finding(new)).await?)))
}

async fn list(call: Call, it: List) -> Result<Answer> {
    let query = FindingQuery {
        topic: it.topic.unwrap_or_default(),
        author: it.author.unwrap_or_default(),
        severities: (it.min_severity.unwrap_or_default().into()..=Severity::Critical.into())
            .collect(),
        states: it.states.into_iter().flatten().map(Into::into).collect(),
        with_expired: false,
    };
    // Across cases the place is no finding's ID, and must not be taken for one.
    let (scope, mark, number): (_, _, fn(&Finding) -> u64) = match (it.case_prefix, it.case_id) {
        (Some(_), Some(_)) => return Err(invalid("give case_id or case_prefix, and not both")),
        (Some(prefix), _) => (Scope::CasePrefix(prefix), "p", |it| it.position),
        (_, id) => (Scope::CaseId(call.board.case(id).id().into()), "", |it| it.finding_id),
    };
    let place = |it: &Finding| format!("{mark}{}", number(it)).into();
    let findings = call.board.client.list(ListFindingsRequest {
        scope: Some(scope),
        query: Some(query.into()),
        page: number_before(it.after, mark)?,
        ..Default::default()
    });
    Answer::of_listing("findings", findings, place, finding).await
}

async fn update(
    call: Call,
    Update { finding_id, state, reason, target }: Update,
) -> Result<Answer> {
    call.record(target, |case| case.move_finding(finding_id, state, reason.unwrap_or_default()))
        .await
}
