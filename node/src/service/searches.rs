//! A search: wait for the index, rank in it, and show what the state allows.

use std::{sync::Arc, time::Duration};

use blackboard_machine::{self as machine, Caller, Sight, Source};
use blackboard_proto::{
    Code, Connection, Conversation, Error, GetConnectionsRequest, Hit, Item, Outcome, Relation,
    SearchRequest, SearchResponse, search_request::Scope,
};
use blackboard_search::{Filter, Match, Snapshot, Target, Text, Vector, Words, blend, contain};
use itertools::Itertools;
use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout, timeout_at},
};

use super::{Holder, Service, Slot, overloaded};
use crate::{
    limits,
    search::{Contents, Setback, Shelf},
};

const DEFAULT_HITS: usize = 10;
const MOST_INCOMING: usize = 100;

/// What a search has once its index has caught up.
struct Ready {
    sight: Sight,
    shelf: Arc<Shelf>,
    snapshot: Snapshot,
    _slot: Slot,
}

/// The owned form of a [`Target`], for another thread.
enum Wanted {
    Words(Words),
    Meaning(Vector),
    LinksTo(u64),
}

impl Service {
    pub(super) async fn search(&self, caller: &Caller, request: SearchRequest) -> Outcome {
        let (slot, sight) = self.begin(caller, &request.scope, &request.conversation).await?;
        let (words, skip) = (Words::new(&request.query), request.skip as usize);
        let limit = Some(request.limit as usize).filter(|&it| it > 0).unwrap_or(DEFAULT_HITS);
        let (ready, meaning) = tokio::join!(
            self.catch_up(slot, sight.clone(), request.wait_ms),
            self.meaning(&sight, &request, &words)
        );
        let ready = ready?;
        let (kinds, author) = (request.kinds.clone(), request.author.clone());
        let filter = Filter {
            kinds,
            author,
            times_ms: request.since_ms..request.until_ms.unwrap_or(u64::MAX),
            ..scope(&sight)
        };
        let mut response = SearchResponse {
            words_only: meaning.0.is_none(),
            note: meaning.1,
            ..Default::default()
        };
        let count = (skip + limit + 1).max(if response.words_only { 0 } else { limits::BLENDED });
        let mut found = self
            .rank(
                &ready,
                (&ready.shelf, &ready.snapshot),
                Wanted::Words(words.clone()),
                &filter,
                count,
            )
            .await?;
        if let Some((shelf, snapshot, vector)) = meaning.0 {
            found = blend(
                found,
                self.rank(&ready, (&shelf, &snapshot), Wanted::Meaning(vector), &filter, count)
                    .await?,
            );
        }
        response.more = found.len() > skip + limit;
        for found in found.into_iter().skip(skip).take(limit) {
            let Some((item, source)) = self.show(caller, &ready, found).await? else { continue };
            let (snapshot, words, is_long) = (
                ready.snapshot.clone(),
                words.clone(),
                source.bytes() > limits::SMALL_MESSAGE_BYTES,
            );
            let cut = move || {
                contain(|| {
                    snapshot.snippet(&words, &Text::of(&source.entry, source.content), &found)
                })
            };
            let cut = if is_long {
                spawn_blocking(cut).await.map_err(|_| behind("the node is stopping"))?
            } else {
                cut()
            };
            let (snippet, highlights) = cut.unwrap_or_default();
            let by_meaning_only = found.is_by_meaning_only();
            response.hits.push(Hit { item: Some(item), snippet, highlights, by_meaning_only });
        }
        Ok(response.into())
    }

    pub(super) async fn connections(
        &self,
        caller: &Caller,
        request: GetConnectionsRequest,
    ) -> Outcome {
        let (slot, everything) = self.begin(caller, &None, &request.conversation).await?;
        let mut response = self.ask(caller, request.clone()).await?;
        let (id, item_id) =
            (everything.application.id, response.item.as_ref().map_or(0, |it| it.item_id));
        let position_of = |case_id: &str, revision| {
            self.read(|view| machine::position_of(view, id, case_id, revision))
        };
        let Some(position) = position_of(&request.case_id, item_id)? else {
            return Ok(response.into());
        };
        let ready = self.catch_up(slot, everything, request.wait_ms).await?;
        let filter = Filter { times_ms: 0..u64::MAX, ..scope(&ready.sight) };
        let found = self
            .rank(
                &ready,
                (&ready.shelf, &ready.snapshot),
                Wanted::LinksTo(position),
                &filter,
                MOST_INCOMING + 1,
            )
            .await?;
        response.more_incoming = found.len() > MOST_INCOMING;
        for found in found.into_iter().take(MOST_INCOMING) {
            let Some((item, source)) = self.show(caller, &ready, found).await? else { continue };
            // One entry's links are all of one relation.
            let relation = source.entry.links().first().map_or(Relation::Cites, |it| it.relation);
            response.incoming.push(Connection { relation: relation.into(), item: Some(item) });
        }
        let same = |it: &Connection| {
            (it.relation, it.item.as_ref().map(|it| (it.case_id.clone(), it.item_id)))
        };
        response.incoming = response.incoming.into_iter().unique_by(same).collect();
        Ok(response.into())
    }

    async fn begin(
        &self,
        caller: &Caller,
        scope: &Option<Scope>,
        conversation: &Option<Conversation>,
    ) -> Result<(Slot, Sight), Error> {
        let slot =
            self.search_slots.take(Holder::of(caller), 1).ok_or_else(|| overloaded("searches"))?;
        self.barrier.wait().await?;
        Ok((
            slot,
            self.read_for(caller, |view| machine::sight(view, caller, scope, conversation))
                .await??,
        ))
    }

    async fn catch_up(&self, _slot: Slot, sight: Sight, wait_ms: u32) -> Result<Ready, Error> {
        let shelf = self
            .cluster
            .indexes
            .shelf(sight.application, Contents::Words)
            .expect("each application has one");
        let patience =
            if wait_ms == 0 { limits::INDEX_WAIT } else { Duration::from_millis(wait_ms.into()) };
        match timeout(patience, shelf.reach(sight.application.position)).await {
            Ok(Ok(snapshot)) => Ok(Ready { sight, shelf, snapshot, _slot }),
            Ok(Err(Setback::Fault(fault))) => Err(self.cluster.halt.in_call(fault)),
            // The cause may name a path on the node, and is in its log.
            Ok(Err(Setback::Passing(_))) => {
                Err(behind("indexing is held up, and the node's log says why"))
            }
            Err(_) => {
                let left = sight
                    .application
                    .position
                    .saturating_sub(shelf.snapshot().map_or(0, |it| it.position));
                Err(behind(&format!("it has {left} entries to go")))
            }
        }
    }

    /// What a search by meaning needs, and a note if it cannot be had in full.
    async fn meaning(
        &self,
        sight: &Sight,
        request: &SearchRequest,
        words: &Words,
    ) -> (Option<(Arc<Shelf>, Snapshot, Vector)>, String) {
        let indexes = &self.cluster.indexes;
        let (shelf, endpoint) = match indexes
            .shelf(sight.application, Contents::Meanings)
            .zip(indexes.endpoint.as_ref())
        {
            _ if request.words_only
                || !sight.application.by_meaning
                || request.query.trim().is_empty() =>
            {
                return (None, String::new());
            }
            _ if words.has_phrase() => {
                return (None, "a phrase in quotes is searched by its words alone".into());
            }
            None => return (None, "this node has no embeddings endpoint".into()),
            Some(both) => both,
        };
        let deadline = Instant::now() + limits::QUERY_EMBEDDING;
        let (vector, _) = tokio::join!(
            endpoint.query(&request.query),
            timeout_at(deadline, shelf.reach(sight.application.position))
        );
        let Some(snapshot) = shelf.snapshot().filter(|it| it.position > 0) else {
            return (None, vector.err().unwrap_or("no entry is indexed by meaning yet".into()));
        };
        match (vector, sight.application.position.saturating_sub(snapshot.position)) {
            (Err(cause), _) => (None, cause),
            (Ok(vector), 0) => (Some((shelf, snapshot, vector)), String::new()),
            (Ok(vector), left) => (
                Some((shelf, snapshot, vector)),
                format!("the newest {left} entries were searched by their words alone"),
            ),
        }
    }

    async fn rank(
        &self,
        ready: &Ready,
        (shelf, snapshot): (&Shelf, &Snapshot),
        wanted: Wanted,
        filter: &Filter,
        count: usize,
    ) -> Result<Vec<Match>, Error> {
        let (snapshot, sight, filter, as_of) =
            (snapshot.clone(), ready.sight.clone(), filter.clone(), ready.snapshot.position);
        let thread = self.ranking.clone().acquire_owned().await;
        let (cluster, deadline) = (self.cluster.clone(), Instant::now() + limits::RANKING);
        let rank = move || {
            let shown = |position| {
                let shown = cluster.state.read(|view| sight.revisions(view, position, as_of));
                shown
                    .map_err(|fault| cluster.halt.in_call(fault))
                    .ok()
                    .filter(|_| Instant::now() < deadline)
            };
            let target = match &wanted {
                Wanted::Words(words) => Target::Words(words),
                Wanted::Meaning(vector) => Target::Meaning(vector),
                Wanted::LinksTo(position) => Target::LinksTo(*position),
            };
            (contain(|| snapshot.best(target, &filter, count, shown)), thread).0
        };
        match spawn_blocking(rank).await.map_err(|_| behind("the node is stopping"))? {
            Ok(Some(found)) => Ok(found),
            Ok(None) => Err(Error::new(
                Code::TooLarge,
                "too many of the matches have expired; add words or filters, such as a time",
            )),
            Err(error) => {
                tracing::warn!("making a search index again: {error}");
                shelf.condemn().await.map_err(|fault| self.cluster.halt.in_call(fault))?;
                Err(behind("it was damaged"))
            }
        }
    }

    async fn show(
        &self,
        caller: &Caller,
        ready: &Ready,
        found: Match,
    ) -> Result<Option<(Item, Source)>, Error> {
        self.read_for(caller, |view| {
            ready.sight.show(view, caller, found.position, ready.snapshot.position)
        })
        .await?
    }
}

fn scope(sight: &Sight) -> Filter {
    Filter {
        prefixes: sight.prefixes.clone(),
        cases: sight.cases().map(String::from).collect(),
        ..Filter::default()
    }
}

fn behind(cause: &str) -> Error {
    Error::new(
        Code::Unavailable,
        format!("the search index is behind ({cause}); try again, or allow more time"),
    )
}
