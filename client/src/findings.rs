//! Adding findings, moving them, and looking for them.

use blackboard_proto::{
    GetFindingRequest, ListFindingsRequest, MoveFinding, list_findings_request::Scope,
};

use crate::{
    Case, Client, Finding, FindingQuery, FindingState, Listing, Moment, NewFinding, Result, Write,
};

impl Case {
    /// Publishes a finding, or saves it as a draft. Its ID is the receipt's revision.
    pub fn add_finding(&self, finding: NewFinding) -> Write {
        self.write([finding.into()])
    }

    /// Publishes, acknowledges, resolves or rejects a finding. The last two need a reason.
    pub fn move_finding(
        &self,
        finding_id: u64,
        state: FindingState,
        reason: impl Into<String>,
    ) -> Write {
        self.write([MoveFinding { finding_id, state: state.into(), reason: reason.into() }.into()])
    }

    /// A finding, with who has moved it and why.
    pub async fn finding(&self, finding_id: u64) -> Result<Finding> {
        let request = GetFindingRequest {
            case_id: self.id().into(),
            finding_id,
            at: self.at.clone(),
            conversation: None,
        };
        Ok(*self.client.call(request).await?.finding.unwrap_or_default())
    }

    /// The findings that match, newest first.
    pub fn findings(&self, query: FindingQuery) -> Listing<Finding> {
        self.client.findings_in(Scope::CaseId(self.id().into()), self.at.clone(), query)
    }
}

impl Client {
    /// The findings that match in the cases under a prefix, newest first. `""` is all that the agent
    /// may read.
    pub fn findings(&self, prefix: &str, query: FindingQuery) -> Listing<Finding> {
        self.findings_in(Scope::CasePrefix(prefix.into()), None, query)
    }

    fn findings_in(
        &self,
        scope: Scope,
        at: Option<Moment>,
        query: FindingQuery,
    ) -> Listing<Finding> {
        let first = ListFindingsRequest {
            scope: Some(scope),
            query: Some(query.into()),
            at,
            ..Default::default()
        };
        self.list(first)
    }
}
