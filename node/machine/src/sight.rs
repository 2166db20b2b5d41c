//! Which of an index's entries a searcher may be shown. The state decides that, at the time of the search.
//!
//! An entry shows in its own case. If that is out of scope or has replaced it, it may still show in a
//! fork that has inherited it. Of an artifact only the newest version shows, and of a finding none once it has expired.

use std::ops::RangeInclusive;

use blackboard_proto::{Conversation, Entry, Error, Item, entry::Body, search_request::Scope};
use itertools::Itertools;

use crate::{
    Caller, Fault, View,
    connections::item,
    failure::{Failure, separate},
    findings,
    history::History,
    ids::{CaseNumber, Position},
    keys,
    names::Name,
    records::Case,
    sources::{self, Searchable, Source},
    view::{Records, decode},
};

/// The cases under a searcher's prefixes that are looked at, and how many of them may be forks.
const MOST_CASES: usize = 4096;
const MOST_FORKS: usize = 256;
/// The forks of a case that are asked whether they keep a version that it has replaced.
const MOST_HEIRS: usize = 64;

/// The scope of one search.
#[derive(Clone, Debug)]
pub struct Sight {
    /// The application, when the search began.
    pub application: Searchable,
    /// Every case under one of these is in scope.
    pub prefixes: Vec<String>,
    windows: Vec<Window>,
}

/// A case in scope, and one whose entries it shows up to a revision: itself, or an ancestor.
#[derive(Clone, Debug)]
struct Window {
    case_id: String,
    source_id: String,
    through: u64,
}

/// See [`Sight`].
pub fn sight(
    view: &impl View,
    caller: &Caller,
    scope: &Option<Scope>,
    conversation: &Option<Conversation>,
) -> Result<Result<Sight, Error>, Fault> {
    separate(caller.as_in(view, |caller, _| Sight::new(view, caller, scope, conversation)))
}

impl Sight {
    pub(crate) fn new(
        view: &impl View,
        caller: &Caller,
        scope: &Option<Scope>,
        conversation: &Option<Conversation>,
    ) -> Result<Self, Failure> {
        let (case_id, prefix) = match scope {
            Some(Scope::CaseId(case_id)) => (Some(&**case_id), ""),
            Some(Scope::CasePrefix(prefix)) => (None, &**prefix),
            None => (None, ""),
        };
        let reader = caller.reader(case_id, conversation)?;
        let id = reader.application.id;
        let application = sources::searchable(view, id)?.expect("a reader's application is there");
        let mut sight = Self { application, prefixes: Vec::new(), windows: Vec::new() };
        if let Some(case_id) = case_id {
            sight.add_windows(&History::for_reader(view, &reader, case_id)?);
            return Ok(sight);
        }
        sight.prefixes = reader.grants.within(prefix).into_iter().map(String::from).collect();
        let narrow = sight.prefixes.iter().filter(|it| !it.is_empty());
        let heads = narrow.flat_map(|it| view.scan(keys::cases(id, it))).take(MOST_CASES);
        let heads = heads.map(|it| it.and_then(|(key, value)| Ok((key, decode::<Case>(&value)?))));
        let forks = heads.filter_ok(|it| it.1.origin.is_some()).take(MOST_FORKS);
        for (key, head) in forks.try_collect::<_, Vec<_>, _>()? {
            sight.add_windows(&History::new(view, id, &keys::name(&key), head)?);
        }
        Ok(sight)
    }

    /// The cases whose entries may show, besides those under the prefixes.
    pub fn cases(&self) -> impl Iterator<Item = &str> {
        self.windows.iter().map(|it| &*it.source_id).unique()
    }

    /// The revisions that show, of those of the same case, kind, and path or finding as the entry at
    /// `position`. Versions after the position `as_of` do not count, since the index lacks them.
    pub fn revisions(
        &self,
        view: &impl View,
        position: u64,
        as_of: u64,
    ) -> Result<Vec<RangeInclusive<u64>>, Fault> {
        let Some(entry) = self.stored(view, position)? else { return Ok(Vec::new()) };
        Ok(self.showings(view, &entry, as_of)?.into_iter().map(|it| it.1).collect())
    }

    /// The entry at a position, if it shows and the caller may still read it.
    pub fn show(
        &self,
        view: &impl View,
        caller: &Caller,
        position: u64,
        as_of: u64,
    ) -> Result<Result<Option<(Item, Source)>, Error>, Fault> {
        separate(caller.as_in(view, |caller, _| {
            let Some(entry) = self.stored(view, position)? else { return Ok(None) };
            let showings = self.showings(view, &entry, as_of)?;
            let Some((case_id, _)) = showings.iter().find(|it| it.1.contains(&entry.revision))
            else {
                return Ok(None);
            };
            let reader = caller.reader(Some(case_id), &None)?;
            let history = History::for_reader(view, &reader, case_id)?;
            let entry = history.entry(view, Position(position))?;
            let (item, content) = (
                item(view, &history, &entry)?,
                sources::content(view, self.application.id, &entry)?,
            );
            Ok(Some((item, Source { entry, content, links: Vec::new(), is_replaced: false })))
        }))
    }

    fn covers(&self, case_id: &str) -> bool {
        self.prefixes.iter().any(|it| case_id.starts_with(it))
    }

    fn add_windows(&mut self, history: &History) {
        let (mut source_id, mut through) = (history.case_id, u64::MAX);
        for case in [&history.head].into_iter().chain(&history.ancestors) {
            // A parent that is in scope shows its entries itself.
            if !self.covers(source_id) {
                self.windows.push(Window {
                    case_id: history.case_id.into(),
                    source_id: source_id.into(),
                    through,
                });
            }
            let Some(origin) = &case.origin else { break };
            (source_id, through) = (&origin.parent_id, through.min(origin.revision));
        }
    }

    fn stored(&self, view: &impl View, position: u64) -> Result<Option<Entry>, Fault> {
        view.record(&keys::entry(self.application.id, Position(position)))
    }

    /// Each case that shows entries like this one, and which of their revisions it shows.
    fn showings(
        &self,
        view: &impl View,
        entry: &Entry,
        as_of: u64,
    ) -> Result<Vec<(String, RangeInclusive<u64>)>, Fault> {
        let is_inherited = entry.is_inherited_by_forks();
        let windows = (self.windows.iter())
            .filter(|it| {
                it.source_id == entry.case_id && (is_inherited || it.case_id == it.source_id)
            })
            .map(|it| (it.case_id.clone(), it.through));
        let own = self.covers(&entry.case_id).then(|| (entry.case_id.clone(), u64::MAX));
        let heirs = match (&own, entry.artifact()) {
            (Some(_), Some(it)) => self.heirs(view, &entry.case_id, &it.path)?,
            _ => Vec::new(),
        };
        let (now_ms, mut showings) = (view.cluster()?.time_ms, Vec::new());
        for (case_id, through) in own.into_iter().chain(windows).chain(heirs) {
            let history = History::load(view, self.application.id, &case_id)?;
            let newest = history.head.revision;
            let revisions = match &entry.body {
                _ if history.head.check_access(now_ms).is_err() => None,
                Some(Body::Artifact(it)) => {
                    let mut versions = history.versions(view, Name::Artifact(&it.path), newest);
                    let version = versions
                        .find(|it| !it.as_ref().is_ok_and(|it| it.position > as_of))
                        .transpose()?;
                    version
                        .filter(|it| !it.deleted && it.revision <= through)
                        .map(|it| it.revision..=it.revision)
                }
                Some(Body::Finding(it)) => findings::find(view, &history, it.finding_id, newest)?
                    .filter(|it| !findings::has_expired(it, now_ms))
                    .map(|_| 0..=through),
                _ => Some(0..=through),
            };
            showings.extend(revisions.map(|it| (case_id.clone(), it)));
        }
        Ok(showings)
    }

    /// The forks in scope that may have an older version of a path, each with its last inherited revision.
    fn heirs(
        &self,
        view: &impl View,
        case_id: &str,
        path: &str,
    ) -> Result<Vec<(String, u64)>, Fault> {
        let id = self.application.id;
        let history = History::load(view, id, case_id)?;
        if history.versions(view, Name::Artifact(path), history.head.revision).nth(1).is_none() {
            return Ok(Vec::new());
        }
        let (mut parents, mut heirs) = (vec![(history.head.number, u64::MAX)], Vec::new());
        while let Some((parent, through)) = parents.pop() {
            for found in
                view.scan(keys::forks(id, CaseNumber(parent))).take(MOST_HEIRS - heirs.len())
            {
                let fork_id = keys::forked(&found?.0);
                let head: Case = view.required(&keys::case(id, &fork_id))?;
                let through = through.min(head.inherited());
                parents.push((head.number, through));
                heirs.push((fork_id, through));
            }
        }
        heirs.retain(|it| self.covers(&it.0));
        Ok(heirs)
    }
}
