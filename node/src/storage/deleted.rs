//! Where in a database deleted values may still lie, so that erasing rewrites only those tables.

use std::ops::RangeInclusive;

use blackboard_machine::keys::Key;
use itertools::Itertools;
use rocksdb::LiveFile;

pub type Span = RangeInclusive<Key>;

/// The first key of each table at the lowest level, which holds nearly all the data.
#[derive(Default)]
pub struct Tables(Vec<Vec<u8>>);

impl Tables {
    pub fn of(files: Vec<LiveFile>) -> Self {
        let lowest = files.into_iter().max_set_by_key(|file| file.level);
        Self(lowest.into_iter().filter_map(|file| file.start_key).sorted().collect())
    }

    /// A number that is the same for the keys that fall to one table.
    pub fn holding(&self, key: &[u8]) -> usize {
        self.0.partition_point(|start| start.as_slice() <= key)
    }
}

/// Spans that cover every deletion which is not yet compacted: about one for each table, at most.
#[derive(Default)]
pub struct Deleted(pub Vec<Span>);

impl Deleted {
    /// After a restart, all that is known is which tables hold deletions.
    pub fn found_in(files: Vec<LiveFile>) -> Self {
        let span = |file: &LiveFile| {
            Some(Key::from(file.start_key.as_deref()?)..=Key::from(file.end_key.as_deref()?))
        };
        let spans = files.iter().filter(|file| file.num_deletions > 0).filter_map(span);
        let spans = spans.sorted_by(|a, b| a.start().cmp(b.start()));
        let mut deleted = Self::default();
        deleted.add(spans, &Tables::of(files));
        deleted
    }

    /// `spans` come in the order of their starts.
    pub fn add(&mut self, spans: impl IntoIterator<Item = Span>, tables: &Tables) {
        let earlier = std::mem::take(&mut self.0).into_iter();
        for span in earlier.merge_by(spans, |a, b| a.start() <= b.start()) {
            match self.0.last_mut() {
                Some(last) if tables.holding(last.end()) >= tables.holding(span.start()) => {
                    *last = last.start().clone()..=last.end().max(span.end()).clone();
                }
                _ => self.0.push(span),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deletions_share_a_span_only_within_a_table() {
        let span = |first: u8, last: u8| Key::from(&[first][..])..=Key::from(&[last][..]);
        let (tables, mut deleted) =
            (Tables(vec![vec![10], vec![20], vec![30]]), Deleted::default());
        deleted.add([12, 15, 31].map(|key| span(key, key)), &tables);
        deleted.add([span(11, 11), span(13, 13), span(20, 20)], &tables);
        assert_eq!(deleted.0, [span(11, 15), span(20, 20), span(31, 31)]);
    }
}
