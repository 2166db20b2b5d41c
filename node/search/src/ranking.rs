//! The best matches that a searcher may be shown.
//!
//! Asking the state costs far more than scoring. So it ranks first, asks about the best, and goes
//! round again, further down, only if too many of those are refused.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, hash_map::Entry},
    ops::{Bound, Range, RangeInclusive},
};

use blackboard_proto::Span;
use foldhash::HashMap;
use itertools::Itertools;
use tantivy::{
    DocId, Score, Searcher, Term,
    query::{
        AllQuery, BooleanQuery, ConstScoreQuery, EnableScoring, Occur, Query, RangeQuery,
        TermQuery, TermSetQuery, Weight,
    },
    schema::IndexRecordOption,
};

use crate::{
    Result, Text, Vector, Words,
    fields::{FIELDS, NUMBERS, VECTORS, digest},
};

/// In a blend, a first place is worth about two at this rank.
const RANK_OFFSET: f32 = 60.0;

/// Texts that have nothing in common are about this close, or less, in the usual models.
const LEAST_COSINE: f32 = 0.1;

/// An index as it was at one position.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) searcher: Searcher,
    pub position: u64,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Words(&'a Words),
    Meaning(&'a Vector),
    /// What points to the entry at this position, newest first.
    LinksTo(u64),
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// An entry's case must be under one of the prefixes, or one of the cases.
    pub prefixes: Vec<String>,
    pub cases: Vec<String>,
    /// Empty stands for any.
    pub kinds: Vec<i32>,
    pub author: String,
    pub times_ms: Range<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    /// The bits of a score that is not negative, which keep its order. Of equals the newer wins.
    score: u32,
    pub position: u64,
    revision: u64,
    group: u64,
    /// The one that is nearest in meaning.
    passage: Option<usize>,
}

impl Match {
    pub fn is_by_meaning_only(&self) -> bool {
        self.passage.is_some()
    }
}

/// The revisions of each group that show.
type Verdicts = HashMap<u64, Vec<RangeInclusive<u64>>>;

impl Snapshot {
    /// `shown` takes a position, and gives the revisions of its group that show, or `None` to give up.
    pub fn best(
        &self,
        target: Target,
        filter: &Filter,
        count: usize,
        mut shown: impl FnMut(u64) -> Option<Vec<RangeInclusive<u64>>>,
    ) -> Result<Option<Vec<Match>>> {
        let weight = filter
            .narrow(target.query())
            .weight(EnableScoring::enabled_from_searcher(&self.searcher))?;
        let (mut verdicts, mut depth) = (Verdicts::default(), count.max(1));
        loop {
            let (ranked, mut best) =
                (self.rank(&*weight, target, filter, &verdicts, depth)?, Vec::new());
            for it in &ranked {
                if let Entry::Vacant(unknown) = verdicts.entry(it.group) {
                    let Some(verdict) = shown(it.position) else { return Ok(None) };
                    unknown.insert(verdict);
                }
                best.extend(may_show(&verdicts, it.group, it.revision).then_some(*it));
                if best.len() == count {
                    return Ok(Some(best));
                }
            }
            if ranked.len() < depth {
                return Ok(Some(best));
            }
            depth *= 8;
        }
    }

    /// With the places of the query's words in it.
    pub fn snippet(
        &self,
        words: &Words,
        text: &Text,
        found: &Match,
    ) -> Result<(String, Vec<Span>)> {
        words.snippet(
            &self.searcher,
            text,
            found.passage.and_then(|it| text.passages().get(it).cloned()),
        )
    }

    fn rank(
        &self,
        weight: &dyn Weight,
        target: Target,
        filter: &Filter,
        verdicts: &Verdicts,
        depth: usize,
    ) -> Result<Vec<Match>> {
        let (mut best, mut threshold) = (BinaryHeap::<Reverse<Match>>::new(), Score::MIN);
        let (wanted_author, mut stored) =
            ((!filter.author.is_empty()).then(|| digest(&filter.author)), Vec::new());
        for segment in self.searcher.segment_readers() {
            let columns: Vec<_> =
                NUMBERS.iter().map(|it| segment.fast_fields().u64(it)).try_collect()?;
            let vectors = segment.fast_fields().column_opt::<u64>(VECTORS)?;
            let mut consider = |doc: DocId, score: Score| {
                let [position, revision, group, kind, author, time] = std::array::from_fn(|at| {
                    let column = &columns[at];
                    move || column.first(doc).unwrap_or(0)
                });
                let fits = !segment.is_deleted(doc)
                    && (filter.kinds.is_empty() || filter.kinds.contains(&(kind() as i32)))
                    && wanted_author.is_none_or(|it| it == author())
                    && filter.times_ms.contains(&time())
                    && may_show(verdicts, group(), revision());
                let (score, passage) = match target {
                    _ if !fits => return None,
                    Target::Words(_) => (score, None),
                    Target::LinksTo(_) => (0.0, None),
                    Target::Meaning(query) => {
                        stored.clear();
                        stored.extend(vectors.as_ref()?.values_for_doc(doc));
                        query
                            .nearest(&stored)
                            .filter(|it| it.0 >= LEAST_COSINE)
                            .map(|(cosine, passage)| (cosine, Some(passage)))?
                    }
                };
                best.push(Reverse(Match {
                    score: score.to_bits(),
                    position: position(),
                    revision: revision(),
                    group: group(),
                    passage,
                }));
                if best.len() > depth {
                    best.pop();
                }
                let last = best
                    .peek()
                    .filter(|_| best.len() == depth && matches!(target, Target::Words(_)))?;
                Some(Score::from_bits(last.0.score).next_down())
            };
            weight.for_each_pruning(threshold, segment, &mut |doc, score| {
                threshold = consider(doc, score).unwrap_or(threshold);
                threshold
            })?;
        }
        Ok(best.into_sorted_vec().into_iter().map(|it| it.0).collect())
    }
}

/// Ranks by the sum of the reciprocals of an entry's ranks, since the two scores have no common unit.
pub fn blend(by_words: Vec<Match>, by_meaning: Vec<Match>) -> Vec<Match> {
    let mut sums = HashMap::<u64, (f32, Match)>::default();
    for (rank, found) in by_words.into_iter().enumerate().chain(by_meaning.into_iter().enumerate())
    {
        sums.entry(found.position).or_insert((0.0, found)).0 += 1.0 / (RANK_OFFSET + rank as f32);
    }
    // A tie goes to the one that has the words.
    let order = |(sum, found): &(f32, Match)| {
        Reverse((sum.to_bits(), found.passage.is_none(), found.position))
    };
    sums.into_values().sorted_by_key(order).map(|it| it.1).collect()
}

fn may_show(verdicts: &Verdicts, group: u64, revision: u64) -> bool {
    verdicts.get(&group).is_none_or(|shown| shown.iter().any(|it| it.contains(&revision)))
}

impl Target<'_> {
    fn query(self) -> Box<dyn Query> {
        match self {
            Self::Words(words) => words.query(),
            Self::Meaning(_) => Box::new(AllQuery),
            Self::LinksTo(position) => Box::new(TermQuery::new(
                Term::from_field_u64(FIELDS.links, position),
                IndexRecordOption::Basic,
            )),
        }
    }
}

impl Filter {
    fn narrow(&self, query: Box<dyn Query>) -> Box<dyn Query> {
        if self.prefixes.iter().any(String::is_empty) {
            return query;
        }
        let term = |bytes: &[u8]| {
            let mut term = Term::from_field_text(FIELDS.case, "");
            term.append_bytes(bytes);
            term
        };
        // No text holds the byte 255.
        let under = |prefix: &String| {
            let (first, end) =
                (term(prefix.as_bytes()), term(&[prefix.as_bytes(), &[255]].concat()));
            Box::new(RangeQuery::new(Bound::Included(first), Bound::Excluded(end)))
                as Box<dyn Query>
        };
        let named = Box::new(TermSetQuery::new(self.cases.iter().map(|it| term(it.as_bytes()))))
            as Box<dyn Query>;
        let scope = BooleanQuery::union(self.prefixes.iter().map(under).chain([named]).collect());
        Box::new(BooleanQuery::new(vec![
            (Occur::Must, query),
            (Occur::Must, Box::new(ConstScoreQuery::new(Box::new(scope), 0.0))),
        ]))
    }
}
