//! A tool's result: one JSON object of a bounded size, which says what it leaves out.
//!
//! It goes out as text alone. A client would parse structured content, and might round a payload's
//! 64-bit numbers before the model saw them.

use blackboard_client::{Error, Listing, Result, TryStreamExt};
use blackboard_proto::{CheckInResponse, Entry};
use blackboard_reports::{UNTRUSTED, cases::InCase, refusal::Refusal};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

/// About 8,000 tokens. The fields that every result has come on top.
pub const RESULT_BYTES: usize = 32_000;
/// An observation of the default size stays whole.
pub const ENTRY_BYTES: usize = 12_000;
/// An item of a listing.
pub const ROW_BYTES: usize = 1500;
/// The claims that a result names.
const NAMED_CLAIMS: usize = 5;
/// No shorter value is cut.
const SHORT_BYTES: usize = 80;

type Fields = IndexMap<String, Box<RawValue>>;

#[derive(Default)]
pub struct Answer {
    fields: Fields,
    left_out: Vec<String>,
    is_cut: bool,
    says_what_is_followed: bool,
    /// Whether the call may have changed the mail or the claims.
    pub changes_affairs: bool,
}

impl Answer {
    /// `report` is an object.
    pub fn of(report: impl Serialize) -> Self {
        Self::default().and(report)
    }

    /// One that holds what agents wrote.
    pub fn of_content(report: impl Serialize) -> Self {
        Self::default().with("notice", UNTRUSTED).and(report)
    }

    pub fn of_refusal(mut error: Error) -> Self {
        error.conflicts.truncate(20);
        let Some(missed) = error.missed.as_mut() else { return Self::of(Refusal::new(&error)) };
        let kept = fitting_entries(&missed.entries, usize::MAX, RESULT_BYTES - ROW_BYTES);
        if let Some(first_left_out) = missed.entries.drain(kept..).next() {
            missed.next_after_revision = Some(first_left_out.revision - 1);
        }
        Self::of_content(Refusal::new(&error))
    }

    /// As many rows as fit. The model goes on `after` the `place` of the last.
    pub async fn of_listing<T, R: Serialize>(
        name: &str,
        mut items: Listing<T>,
        place: impl Fn(&T) -> serde_json::Value,
        row: impl Fn(T) -> R,
    ) -> Result<Self> {
        let (mut rows, mut bytes, mut last, mut next) = (Vec::new(), 0, Default::default(), None);
        while let Some(item) = items.try_next().await? {
            if bytes > RESULT_BYTES / 2 {
                next = Some(format!("There are more: call again with after {last}."));
                break;
            }
            last = place(&item);
            let row = raw(row(item));
            bytes += row.get().len().min(ROW_BYTES);
            rows.push(row);
        }
        Ok(Self::of_content(()).with(name, rows).cutting(name, ROW_BYTES).leaving_out(next))
    }

    /// Adds the fields of an object. Null has none.
    pub fn and(mut self, report: impl Serialize) -> Self {
        self.fields.extend(fields(&raw(report)).unwrap_or_default());
        self
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.insert(name.into(), raw(value));
        self
    }

    pub fn leaving_out(mut self, note: Option<String>) -> Self {
        self.left_out.extend(note);
        self
    }

    pub fn changing_affairs(self) -> Self {
        Self { changes_affairs: true, ..self }
    }

    pub fn saying_what_is_followed(self) -> Self {
        Self { says_what_is_followed: true, ..self.changing_affairs() }
    }

    /// Holds each object of a list to a size.
    pub fn cutting(mut self, list: &str, most: usize) -> Self {
        let Some(list) = self.fields.get_mut(list) else { return self };
        let mut items: Vec<Box<RawValue>> = serde_json::from_str(list.get()).unwrap_or_default();
        for item in items.iter_mut().filter(|it| it.get().len() > most) {
            *item = raw(shortened(fields(item).unwrap_or_default(), most));
            self.is_cut = true;
        }
        *list = raw(items);
        self
    }

    pub fn text(mut self, affairs: Option<&CheckInResponse>) -> String {
        if size(&self.fields) > RESULT_BYTES + ROW_BYTES {
            (self.fields, self.is_cut) = (shortened(self.fields, RESULT_BYTES), true);
        }
        let whole = "Long values are cut. entry_read gives the whole of a revision, task, finding or message.";
        let left_out = self.left_out.drain(..).chain(self.is_cut.then(|| whole.into())).join(" ");
        if !left_out.is_empty() {
            self = self.with("left_out", left_out);
        }
        if let Some(CheckInResponse { unread_mail, held, interests, .. }) = affairs {
            if self.says_what_is_followed {
                self = self.with("following", start_of(&interests.iter().join("; "), ROW_BYTES));
            }
            let claims = held.iter().filter_map(|it| it.claim.as_ref()).take(NAMED_CLAIMS);
            self = self.with("unread_mail", unread_mail);
            if !held.is_empty() {
                self = self.with("your_claims", claims.map(ToString::to_string).collect_vec());
            }
        }
        raw(self.fields).get().into()
    }
}

/// How many items fit in `budget`, if each is cut to `most`.
pub fn fitting(items: impl Iterator<Item = impl Serialize>, most: usize, budget: usize) -> usize {
    let mut bytes = 0;
    let fit = items.take_while(|it| {
        bytes += raw(it).get().len().min(most) + 1;
        bytes <= budget
    });
    fit.count()
}

pub fn fitting_entries(entries: &[Entry], most: usize, budget: usize) -> usize {
    fitting(entries.iter().cloned().map(InCase::exported), most, budget)
}

/// The start of `text` that takes no more than `most` as a JSON string.
pub fn start_of(mut text: &str, most: usize) -> &str {
    let mut length = most;
    loop {
        text = &text[..text.floor_char_boundary(length)];
        match raw(text).get().len() - 2 {
            bytes if bytes <= most => return text,
            bytes => length = text.len() * most / bytes,
        }
    }
}

/// Turns the longest values into strings of their starts.
fn shortened(whole: Fields, most: usize) -> Fields {
    let size_at = |each: usize| {
        whole.iter().map(|(name, it)| name.len() + 4 + it.get().len().min(each)).sum::<usize>()
    };
    let mut each = most;
    while size_at(each) > most && each > 2 * SHORT_BYTES {
        each -= each / 8;
    }
    let cut = |value: Box<RawValue>| {
        if value.get().len() <= each {
            return value;
        }
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        let start = start_of(&text, each - SHORT_BYTES);
        raw(format!("{start}… [cut: {} more bytes]", text.len() - start.len()))
    };
    whole.into_iter().map(|(name, value)| (name, cut(value))).collect()
}

fn size(fields: &Fields) -> usize {
    fields.iter().map(|(name, value)| name.len() + 4 + value.get().len()).sum()
}

fn fields(object: &RawValue) -> Option<Fields> {
    serde_json::from_str(object.get()).ok()
}

fn raw(value: impl Serialize) -> Box<RawValue> {
    to_raw_value(&value).expect("reports are plain data")
}
