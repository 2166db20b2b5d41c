//! Splitting text into terms, the same way for entries and for queries.
//!
//! Any punctuation separates, so `auth.ts:42` is three terms in a row. `getOrder` is two, and also one.
//! In scripts that have no spaces each character is a term, and a query looks for them in a row.

use std::{iter, ops::Range};

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, Stemmer, TextAnalyzer, Token, TokenStream, Tokenizer,
};
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A longer word is known by its start.
const TERM_BYTES: usize = 64;
/// A longer one is a hash or base64, whose capitals mean nothing.
const IDENTIFIER_BYTES: usize = 48;

pub fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Splitter)
        .filter(AsciiFoldingFilter)
        .filter(Stemmer::new(Language::English))
        .build()
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, Korean, Japanese, Chinese, and emoji.
pub fn stands_alone(c: char) -> bool {
    matches!(u32::from(c), 0xe00..0x10a0 | 0x1100..0x1200 | 0x1780..0x1800 | 0x2600..0x27c0 | 0x2e80..0x3000 | 0x3005..0x3008 | 0x3040..0xa000 | 0xac00..0xd7b0 | 0xf900..0xfb00 | 0xff66..0xffdd | 0x1f300..0x1fb00 | 0x20000..0x32400)
}

/// Accents and vowel points, which people leave out when they type.
fn is_optional(c: char) -> bool {
    is_combining_mark(c)
        && matches!(u32::from(c), 0x300..0x370 | 0x591..0x5c8 | 0x610..0x671 | 0xfe00..0xfe10)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || !c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !stands_alone(c)
}

#[derive(Clone)]
struct Splitter;

pub struct Terms<'a> {
    text: &'a str,
    /// How far it has read, and the position of the next word's first term.
    offset: usize,
    position: usize,
    /// The rest of the terms of the word that it has read, last first. A character's has its own text.
    queued: Vec<(Range<usize>, usize, Option<char>)>,
    token: Token,
}

impl Tokenizer for Splitter {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        Terms { text, offset: 0, position: 0, queued: Vec::new(), token: Token::default() }
    }
}

impl Terms<'_> {
    fn read_word(&mut self) -> Option<()> {
        let rest = &self.text[self.offset..];
        let (skipped, first) =
            rest.char_indices().find(|it| is_in_word(it.1) || stands_alone(it.1))?;
        let (start, rest) = (self.offset + skipped, &rest[skipped..]);
        if stands_alone(first) {
            self.offset = start + first.len_utf8();
            decompose_compatible(first, |c| {
                self.queued.push((start..self.offset, self.position, Some(c)));
                self.position += 1;
            });
        } else {
            let word = &rest[..rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())];
            self.offset = start + word.len();
            let (whole, mut from) = ((start..self.offset, self.position, None), start);
            for end in humps(word).chain([word.len()]).map(|it| start + it) {
                self.queued.push((from..end, self.position, None));
                (from, self.position) = (end, self.position + 1);
            }
            if self.queued.len() > 1 {
                self.queued.insert(1, whole);
            }
        }
        self.queued.reverse();
        Some(())
    }
}

impl TokenStream for Terms<'_> {
    fn advance(&mut self) -> bool {
        loop {
            if self.queued.is_empty() && self.read_word().is_none() {
                return false;
            }
            let (range, position, character) = self.queued.pop().expect("a word has a term");
            let Token { text, .. } = &mut self.token;
            let word = &self.text[range.clone()];
            text.clear();
            match character {
                Some(c) => text.push(c),
                None if word.is_ascii() => {
                    text.push_str(&word[..word.len().min(TERM_BYTES)]);
                    text.make_ascii_lowercase();
                }
                None => fold(word, text),
            }
            (self.token.offset_from, self.token.offset_to, self.token.position) =
                (range.start, range.end, position);
            if !self.token.text.is_empty() {
                return true;
            }
        }
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

/// Where the later parts of `getOrder` or `HTTPServer` begin.
fn humps(word: &str) -> impl Iterator<Item = usize> {
    let bytes = if word.len() <= IDENTIFIER_BYTES { word.as_bytes() } else { &[] };
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    // The second lower-case letter keeps a plural, as in `URLs`, whole.
    (1..bytes.len()).filter(move |&at| {
        bytes[at].is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1) && is_lower(at + 2))
    })
}

fn fold(word: &str, term: &mut String) {
    for c in word.chars().flat_map(|c| if c == 'ς' { 'σ'.to_lowercase() } else { c.to_lowercase() })
    {
        if term.len() < TERM_BYTES {
            decompose_compatible(c, |c| term.extend(iter::once(c).filter(|&c| !is_optional(c))));
        }
    }
}
