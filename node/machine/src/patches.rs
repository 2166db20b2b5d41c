//! Editing a text by searching it. A search text is UTF-8 too, so no match splits a character.

use blackboard_proto::{Patch, PatchAction, limits::ARTIFACT_BYTES};
use itertools::Itertools;
use memchr::memmem::Finder;

/// The matches that one patch may count or change.
const MOST_MATCHES: usize = 10_000;

/// Each text goes on from "patch 2".
pub enum Miss {
    Unmatched(String),
    TooLarge(String),
}

pub fn apply(text: &[u8], patch: &Patch) -> Result<Vec<u8>, Miss> {
    let (search, added) = (patch.search.as_bytes(), patch.text.as_bytes());
    let starts = match patch.action() {
        PatchAction::Append => vec![text.len()],
        PatchAction::Prepend => vec![0],
        _ => matches(text, patch)?,
    };
    let replacement = match patch.action() {
        PatchAction::InsertBefore => [added, search].concat(),
        PatchAction::InsertAfter => [search, added].concat(),
        _ => added.to_vec(),
    };
    let size = text.len() - starts.len() * search.len() + starts.len() * replacement.len();
    if size > ARTIFACT_BYTES {
        return Err(Miss::TooLarge(format!(
            "makes it {size} bytes, over the {ARTIFACT_BYTES} allowed"
        )));
    }
    let (mut patched, mut copied) = (Vec::with_capacity(size), 0);
    for start in starts {
        patched.extend_from_slice(&text[copied..start]);
        patched.extend_from_slice(&replacement);
        copied = start + search.len();
    }
    patched.extend_from_slice(&text[copied..]);
    Ok(patched)
}

/// Where the matches start that the patch acts on.
fn matches(text: &[u8], patch: &Patch) -> Result<Vec<usize>, Miss> {
    let finder = Finder::new(&patch.search);
    let starts = finder.find_iter(text).take(MOST_MATCHES + 1).collect_vec();
    let unmatched = |reason: String| Err(Miss::Unmatched(reason));
    let is_wanted = |number: u32| patch.all || number as usize > MOST_MATCHES;
    match (&starts[..], patch.occurrence) {
        ([], _) => unmatched(format!("finds no match{}", hint(text, &patch.search))),
        _ if starts.len() > MOST_MATCHES && is_wanted(patch.occurrence()) => {
            Err(Miss::TooLarge(format!("has over {MOST_MATCHES} matches; write the text whole")))
        }
        _ if patch.all => Ok(starts),
        (_, Some(number)) => match starts.get(number as usize - 1) {
            Some(&start) => Ok(vec![start]),
            None => unmatched(format!("wants match {number}, and finds only {}", starts.len())),
        },
        // Searching again from the next byte also finds a match that overlaps the first.
        (&[first, ..], None) => match finder.find(&text[first + 1..]) {
            None => Ok(starts),
            Some(further) => unmatched(format!(
                "is ambiguous: it matches on line {} and again on line {}, so it needs a longer \
                 search text, an occurrence or all",
                line(text, first),
                line(text, first + 1 + further)
            )),
        },
    }
}

fn line(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset]).count()
}

/// The one cause of a miss that nobody can see in the text.
fn hint(text: &[u8], search: &str) -> &'static str {
    let has_crlf = |bytes| Finder::new("\r\n").find(bytes).is_some();
    match (has_crlf(text), has_crlf(search.as_bytes())) {
        (true, false) if search.contains('\n') => {
            " (the text ends lines in CRLF, and the search in LF)"
        }
        (false, true) => " (the search ends lines in CRLF, and the text does not)",
        _ => "",
    }
}
