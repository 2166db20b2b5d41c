//! What a user typed. There is no syntax to get wrong: a pair of double quotes makes a phrase that must
//! occur, and everything else is words, of which more and rarer ones rank an entry higher.

use std::{collections::BTreeSet, ops::Range};

use blackboard_proto::Span;
use itertools::Itertools;
use tantivy::{
    Searcher, Term,
    query::{BooleanQuery, Occur, PhraseQuery, Query, TermQuery},
    schema::{Field, IndexRecordOption},
    snippet::{SnippetGenerator, collapse_overlapped_ranges},
    tokenizer::{Language, SimpleTokenizer, StopWordFilter, TextAnalyzer},
};
use unicode_normalization::UnicodeNormalization;

use crate::{
    Result, Text,
    fields::FIELDS,
    words::{analyzer, stands_alone},
};

const SNIPPET_BYTES: usize = 240;

/// Terms that must stand in a row.
type Phrase = Vec<String>;

#[derive(Clone, Debug)]
pub struct Words {
    /// Each has a few spellings.
    required: Vec<BTreeSet<Phrase>>,
    optional: BTreeSet<Phrase>,
}

impl Words {
    pub fn new(typed: &str) -> Self {
        let typed = String::from_iter(typed.nfc());
        let parts = typed.split(['"', '“', '”']).collect_vec();
        let is_quoted = |index: usize| index % 2 == 1 && index + 1 < parts.len();
        let (quoted, loose): (Vec<_>, Vec<_>) =
            parts.iter().enumerate().partition(|it| is_quoted(it.0));
        let required =
            quoted.iter().map(|it| spellings(it.1)).filter(|it| !it.is_empty()).collect_vec();
        let mut words =
            loose.iter().flat_map(|it| it.1.split_whitespace()).flat_map(pieces).collect_vec();
        if !required.is_empty() || words.iter().any(|it| says_something(it)) {
            words.retain(|it| says_something(it));
        }
        Self { required, optional: words.iter().flat_map(|it| spellings(it)).collect() }
    }

    pub fn has_phrase(&self) -> bool {
        !self.required.is_empty()
    }

    pub(crate) fn query(&self) -> Box<dyn Query> {
        let any = |phrases: &BTreeSet<Phrase>| {
            let in_either = |it| [in_a_row(FIELDS.body, it), in_a_row(FIELDS.title, it)];
            Box::new(BooleanQuery::union(phrases.iter().flat_map(in_either).collect()))
                as Box<dyn Query>
        };
        let required = self.required.iter().map(|it| (Occur::Must, any(it)));
        match self.has_phrase() {
            true => Box::new(BooleanQuery::new(
                required.chain([(Occur::Should, any(&self.optional))]).collect(),
            )),
            false => any(&self.optional),
        }
    }

    /// The part of the text, or of one passage, that has the most and the rarest of the words.
    pub(crate) fn snippet(
        &self,
        searcher: &Searcher,
        text: &Text,
        passage: Option<Range<usize>>,
    ) -> Result<(String, Vec<Span>)> {
        let weighted = |term: &String| {
            let entries = searcher.doc_freq(&Term::from_field_text(FIELDS.body, term))?;
            Ok((term.clone(), (1.0 + searcher.num_docs() as f32 / (1 + entries) as f32).ln()))
        };
        let terms = self.required.iter().flatten().chain(&self.optional).flatten();
        let terms = terms.map(weighted).collect::<Result<_>>()?;
        let body = passage.map_or(&*text.body, |it| &text.body[it]);
        let snippet =
            SnippetGenerator::new(terms, analyzer(), FIELDS.body, SNIPPET_BYTES).snippet(body);
        // A fragment ends with a term, which may be as long as the text.
        let whole = &body[snippet.fragment_range().start..];
        let shown = &whole[..whole
            .floor_char_boundary(snippet.fragment().len().clamp(SNIPPET_BYTES, 2 * SNIPPET_BYTES))];
        let span =
            |it: Range<usize>| Span { start: it.start as u32, end: it.end.min(shown.len()) as u32 };
        let highlights = collapse_overlapped_ranges(snippet.highlighted())
            .into_iter()
            .filter(|it| it.start < shown.len());
        Ok((shown.into(), highlights.map(span).collect()))
    }
}

/// A word as it is, but of a script without spaces each two characters in a row, since nothing says
/// where its words end.
fn pieces(word: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    for (is_unspaced, run) in &word.chars().chunk_by(|&c| stands_alone(c)) {
        let run = run.collect_vec();
        pieces.extend(run.windows(2).filter(|_| is_unspaced).map(String::from_iter));
        pieces.push(String::from_iter(run));
    }
    pieces
}

/// `getOrder` is `get order` or `getorder`, and `QX7741` and `QX-7741` are each other.
fn spellings(text: &str) -> BTreeSet<Phrase> {
    let terms = |text: &str| {
        let mut tokens = Vec::new();
        analyzer()
            .token_stream(text)
            .process(&mut |it| tokens.push((it.position, it.text.clone())));
        tokens.into_iter().dedup_by(|a, b| a.0 == b.0).map(|it| it.1).collect_vec()
    };
    let (mut apart, mut joined) = (String::new(), String::new());
    let padded = [' '].into_iter().chain(text.chars()).chain([' ']);
    for (before, c, after) in padded.tuple_windows() {
        apart.extend(starts_number(before, c).then_some(' ').into_iter().chain([c]));
        joined.extend(Some(c).filter(|&c| !(c == '-' && starts_number(before, after))));
    }
    let all = [text.into(), text.to_lowercase(), apart, joined].into_iter().unique();
    all.map(|it| terms(&it)).filter(|it| !it.is_empty()).collect()
}

fn starts_number(before: char, c: char) -> bool {
    before.is_ascii_alphabetic() && c.is_ascii_digit()
}

fn says_something(word: &str) -> bool {
    let common = StopWordFilter::new(Language::English).expect("tantivy has the list");
    let mut analyzer = TextAnalyzer::builder(SimpleTokenizer::default()).filter(common).build();
    !word.is_ascii() || analyzer.token_stream(&word.to_lowercase()).advance()
}

fn in_a_row(field: Field, phrase: &Phrase) -> Box<dyn Query> {
    match phrase.iter().map(|it| Term::from_field_text(field, it)).collect_vec() {
        terms if terms.len() > 1 => Box::new(PhraseQuery::new(terms)),
        mut one => Box::new(TermQuery::new(one.remove(0), IndexRecordOption::WithFreqs)),
    }
}
