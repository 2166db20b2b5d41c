//! What the index keeps of an entry.

use std::sync::LazyLock;

use blackboard_proto::Entry;
use tantivy::{
    TantivyDocument,
    schema::{
        FAST, Field, INDEXED, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
    },
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{Text, Vector};

/// An index of another schema is made again, so a change to the terms needs another name here.
pub const ANALYZER: &str = "words-1";

pub static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let indexing = TextFieldIndexing::default().set_tokenizer(ANALYZER);
    let words = TextOptions::default()
        .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions));
    let mut schema = Schema::builder();
    Fields {
        title: schema.add_text_field("title", words.clone()),
        body: schema.add_text_field("body", words),
        case: schema.add_text_field("case", STRING),
        links: schema.add_u64_field("links", INDEXED),
        numbers: NUMBERS.map(|it| schema.add_u64_field(it, FAST)),
        vectors: schema.add_u64_field(VECTORS, FAST),
        schema: schema.build(),
    }
});

/// The entries of a `group` have the same case, kind, and path or finding. One look at the state
/// decides which of them show.
pub const NUMBERS: [&str; 6] = ["position", "revision", "group", "kind", "author", "time"];
pub const VECTORS: &str = "vectors";

pub struct Fields {
    pub title: Field,
    pub body: Field,
    pub case: Field,
    pub links: Field,
    numbers: [Field; 6],
    vectors: Field,
    pub schema: Schema,
}

pub struct Document(pub(crate) TantivyDocument);

impl Document {
    /// For the index of words. `links` are the positions that the entry points to.
    pub fn of_words(entry: &Entry, text: &Text, links: &[u64]) -> Option<Self> {
        let mut document = Self::new(entry).filter(|_| !text.is_empty() || !links.is_empty())?;
        document.0.add_text(FIELDS.title, &text.title);
        document.0.add_text(FIELDS.body, &text.body);
        links.iter().for_each(|&it| document.0.add_u64(FIELDS.links, it));
        Some(document)
    }

    /// For the index of meanings, with a vector for each of the text's passages.
    pub fn of_meanings(entry: &Entry, vectors: &[Vector]) -> Option<Self> {
        let mut document = Self::new(entry).filter(|_| !vectors.is_empty())?;
        vectors.iter().flat_map(|it| &it.0).for_each(|&it| document.0.add_u64(FIELDS.vectors, it));
        Some(document)
    }

    fn new(entry: &Entry) -> Option<Self> {
        let (kind, mut group) = (entry.kind()? as u64, Xxh3::new());
        let finding_id = entry.finding().map_or(0, |it| it.finding_id);
        [kind, finding_id, entry.case_id.len() as u64]
            .iter()
            .for_each(|it| group.update(&it.to_le_bytes()));
        [&*entry.case_id, entry.artifact().map_or("", |it| &it.path)]
            .iter()
            .for_each(|it| group.update(it.as_bytes()));
        let numbers = [
            entry.position,
            entry.revision,
            group.digest(),
            kind,
            digest(&entry.author),
            entry.recorded_at_ms,
        ];
        let mut document = TantivyDocument::new();
        document.add_text(FIELDS.case, &entry.case_id);
        FIELDS.numbers.into_iter().zip(numbers).for_each(|(field, it)| document.add_u64(field, it));
        Some(Self(document))
    }
}

pub fn digest(author: &str) -> u64 {
    xxh3_64(author.as_bytes())
}
