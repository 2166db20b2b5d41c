//! `GET /v1/subscribe`: a subscription as server-sent events. An event's ID is the cursor after it.

use std::{convert::Infallible, fmt::Write};

use axum::{
    body::Body,
    extract::{Query, rejection::QueryRejection},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use blackboard_json::{spelling, to_json};
use blackboard_proto::{
    Code, Conversation, Cursor, EntryKind, Error, Filter, PollResponse, SubscribeRequest, Word,
    cursor::Scope, filter::Only,
};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use prost::Message;
use serde::Deserialize;

use super::{Visit, refusal::Refusal};
use crate::limits;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    case_id: Option<String>,
    case_prefix: Option<String>,
    after: Option<u64>,
    history_id: Option<String>,
    /// Separated by commas.
    kinds: Option<String>,
    path: Option<String>,
    path_prefix: Option<String>,
    topic: Option<String>,
    ready_tasks: Option<bool>,
    conversation: Option<String>,
    deployment: Option<u64>,
}

/// The first page decides the status. A later error is the last event.
pub async fn subscribe(
    Visit { service, caller }: Visit,
    headers: HeaderMap,
    query: Result<Query<Wanted>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(mut wanted) = query.map_err(|it| invalid(&it.body_text()))?;
    if let Some(id) = headers.get("last-event-id").filter(|it| !it.is_empty()) {
        let parts = id.to_str().ok().and_then(|it| it.split_once('.'));
        let place =
            parts.and_then(|(after, history_id)| Some((after.parse().ok()?, history_id.into())));
        let unfit = || invalid("Last-Event-ID is no ID of an event; send the last one that came");
        (wanted.after, wanted.history_id) = Some(place.ok_or_else(unfit)?).unzip();
    }
    let mut pages = service.subscribe(&caller, wanted.request()?, limits::EVENT_SILENCE_MS).boxed();
    let first = pages.try_next().await?.map(Ok);
    let text = |page| match page {
        Ok(page) => events(page),
        Err(error) => format!("event: error\ndata: {}\n\n", Refusal(error).json()),
    };
    let body = stream::iter(first).chain(pages).map(text).map(Ok::<_, Infallible>);
    let headers =
        [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(body)).into_response())
}

/// It ends in an ID alone, which moves the client's cursor and shows that the node is alive.
fn events(page: PollResponse) -> String {
    let end = page.cursor.unwrap_or_default();
    let (mut cursor, mut text, message) = (end.clone(), String::new(), spelling::message("Entry"));
    for entry in &page.entries {
        cursor.pass(entry);
        let data = to_json::encode(message.clone(), &entry.encode_to_vec());
        let _ = write!(text, "id: {}\ndata: {data}\n\n", id(&cursor));
    }
    if page.entries.is_empty() || cursor != end {
        let _ = write!(text, "id: {}\n\n", id(&end));
    }
    text
}

fn id(cursor: &Cursor) -> String {
    format!("{}.{:016x}", cursor.after, cursor.history_id)
}

impl Wanted {
    fn request(self) -> Result<SubscribeRequest, Error> {
        let scopes = [self.case_id.map(Scope::CaseId), self.case_prefix.map(Scope::CasePrefix)];
        let scope = scopes.into_iter().flatten().exactly_one();
        let scope = scope.map_err(|_| invalid("give either case_id or case_prefix"))?;
        let only = [
            self.path.map(Only::Path),
            self.path_prefix.map(Only::PathPrefix),
            self.topic.map(Only::Topic),
            self.ready_tasks.filter(|&it| it).map(Only::ReadyTasks),
        ];
        let only = only.into_iter().flatten().at_most_one();
        let only =
            only.map_err(|_| invalid("give one of path, path_prefix, topic and ready_tasks"))?;
        let kind = |word| {
            let choice = || format!("kinds are {}", EntryKind::all().map(Word::word).join(", "));
            EntryKind::from_word(word).map(i32::from).ok_or_else(|| invalid(&choice()))
        };
        let kinds: Vec<_> =
            self.kinds.iter().flat_map(|it| it.split(',')).map(kind).try_collect()?;
        let history_id = self.history_id.map_or(Ok(0), |it| u64::from_str_radix(&it, 16));
        let cursor = Cursor {
            scope: Some(scope),
            after: self.after.unwrap_or(0),
            history_id: history_id
                .map_err(|_| invalid("a history's ID is 16 hexadecimal digits"))?,
            filter: (only.is_some() || !kinds.is_empty()).then(|| Filter { kinds, only }.into()),
        };
        let conversation =
            Conversation { id: self.conversation.unwrap_or_default(), deployment: self.deployment };
        Ok(SubscribeRequest { cursor: Some(cursor), conversation: Some(conversation) })
    }
}

fn invalid(message: &str) -> Error {
    Error::new(Code::Invalid, message)
}
