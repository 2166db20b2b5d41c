//! Listings, and how each request of the schema leads from one page to the next.

use blackboard_proto::*;

use crate::{Artifacts, Client, Result};

/// A stream that fetches its items a page at a time.
pub type Listing<T> = futures::stream::BoxStream<'static, Result<T>>;

/// A request whose answer comes in pages.
pub trait Paged: Typed<Response: Send> + Clone + Send + 'static {
    /// What it lists.
    type Item: Send + 'static;

    /// The page's items, and the request for the next page.
    fn turn(self, page: Self::Response) -> (Vec<Self::Item>, Option<Self>);
}

impl Client {
    /// Every item from the page of `first` on.
    pub fn list<R: Paged>(&self, first: R) -> Listing<R::Item> {
        let (client, mut next) = (self.clone(), Some(first));
        Box::pin(async_stream::try_stream! {
            while let Some(request) = next {
                let page = client.call(request.clone()).await?;
                let items;
                (items, next) = request.turn(page);
                for item in items {
                    yield item;
                }
            }
        })
    }
}

macro_rules! paged {
    ($($request:ident: $items:ident of $item:ty, $next:ident => $start:ident;)*) => {$(
        impl Paged for $request {
            type Item = $item;

            fn turn(mut self, page: Self::Response) -> (Vec<$item>, Option<Self>) {
                let Some(next) = page.$next else { return (page.$items, None) };
                self.$start = next.into();
                (page.$items, Some(self))
            }
        }
    )*};
}

paged! {
    ListApplicationsRequest: applications of ApplicationSummary, next_after_application => after_application;
    ListCasesRequest: cases of CaseSummary, next_after_case_id => after_case_id;
    ListFindingsRequest: findings of Finding, next_page => page;
    ListStoredCasesRequest: cases of CaseSummary, next_after_case_id => after_case_id;
    ListTasksRequest: tasks of Task, next_after_task_id => after_task_id;
    ListTenantsRequest: tenants of TenantSummary, next_after_tenant => after_tenant;
    ListTokensRequest: tokens of TokenSummary, next_after_token_id => after_token_id;
    ReadAuditRequest: events of AuditEvent, next_after_sequence => after_sequence;
    ReadExportRequest: entries of Entry, next_after_revision => after_revision;
    ReadInboxRequest: mail of Mail, next_after_sequence => after_sequence;
}

impl Paged for ListVersionsRequest {
    type Item = Entry;

    fn turn(self, page: ListVersionsResponse) -> (Vec<Entry>, Option<Self>) {
        (page.entries, page.next_at_revision.map(|it| Self { at: Some(it.into()), ..self }))
    }
}

/// Each item is a whole page. They all show the revision that the first does.
impl Paged for ListArtifactsRequest {
    type Item = Artifacts;

    fn turn(self, page: ListArtifactsResponse) -> (Vec<Artifacts>, Option<Self>) {
        let cursor = page.cursor.unwrap_or_default();
        let at = Some(cursor.after.into());
        let next = page.next_page.map(|page| Self { page, at, ..self });
        (vec![Artifacts { entries: page.entries, cursor }], next)
    }
}
