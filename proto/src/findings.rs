//! What makes findings well formed, and their references as text.

use std::{fmt, str::FromStr};

use crate::{
    Change, Code, Error, FindingState, MoveFinding, NewFinding, Reference, ReferenceKind, Severity,
    Word,
    change::Intent,
    check::{at_most, id, lifetime, optional_id, require, size, text, title},
    limits,
};

impl From<NewFinding> for Change {
    fn from(finding: NewFinding) -> Self {
        Intent::AddFinding(finding.into()).into()
    }
}

impl From<MoveFinding> for Change {
    fn from(request: MoveFinding) -> Self {
        Intent::MoveFinding(request).into()
    }
}

impl NewFinding {
    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        id("the topic", &self.topic)?;
        title(&self.title)?;
        size("the content", self.content.len(), limits::TEXT_BYTES)?;
        require((0.0..=1.0).contains(&self.confidence()), "the confidence must be from 0 to 1")?;
        require(
            Severity::try_from(self.severity).is_ok(),
            "the severity is one that this version lacks",
        )?;
        lifetime("lifetime_ms", self.lifetime_ms)?;
        at_most("references", self.references.len(), limits::LIST_ITEMS)?;
        self.references.iter().try_for_each(Reference::check)?;
        Ok(prost::Message::encoded_len(self))
    }
}

impl MoveFinding {
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.state() {
            FindingState::Resolved | FindingState::Rejected => text("the reason", &self.reason),
            FindingState::Unspecified => require(false, "the finding's new state is missing"),
            _ => size("the reason", self.reason.len(), limits::NOTE_BYTES),
        }
    }
}

impl Reference {
    /// Whether it names an entry.
    pub fn is_on_board(&self) -> bool {
        self.kind() >= ReferenceKind::Observation
    }

    fn check(&self) -> Result<(), Error> {
        let Self { location, revision, case_id, first_line, last_line, .. } = self;
        let is_web =
            ["http://", "https://"].iter().any(|it| location.to_ascii_lowercase().starts_with(it));
        let has_lines = matches!(self.kind(), ReferenceKind::File | ReferenceKind::Artifact);
        let fits = match self.kind() {
            ReferenceKind::Unspecified => false,
            _ if self.is_on_board() => *revision > 0 && location.is_empty(),
            kind => {
                *revision == 0
                    && case_id.is_empty()
                    && !location.is_empty()
                    && (is_web || kind == ReferenceKind::File)
            }
        };
        require(
            fits,
            "a reference needs its kind, and then a path, a URL of http or https, or a revision",
        )?;
        let is_span = *last_line == 0 || (1..=*last_line).contains(first_line);
        require(
            is_span && (has_lines || *first_line == 0),
            "a reference's lines must be of a file or an artifact, in order",
        )?;
        size("a reference", location.len(), 2 * limits::PATH_BYTES)?;
        optional_id("a reference's case", case_id)
    }
}

/// A URL, `file:src/auth.rs:10-20`, `artifact:5:10`, `observation:3`, `task:7` or `finding:9`. One
/// within the board may end in `@CASE`.
impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (kind, rest) = text.split_once(':')?;
            let mut reference = Self::default();
            let Some(kind) = ReferenceKind::from_word(kind).filter(|it| *it != ReferenceKind::Url)
            else {
                return Some(Self {
                    kind: ReferenceKind::Url.into(),
                    location: text.into(),
                    ..reference
                });
            };
            reference.set_kind(kind);
            let (rest, case_id) =
                rest.split_once('@').filter(|_| reference.is_on_board()).unwrap_or((rest, ""));
            let span = |(place, lines): (_, &str)| {
                let (first, last) = lines.split_once('-').unwrap_or((lines, "0"));
                Some((place, first.parse().ok()?, last.parse().ok()?))
            };
            let (place, first_line, last_line): (&str, _, _) =
                rest.rsplit_once(':').and_then(span).unwrap_or((rest, 0, 0));
            match reference.is_on_board() {
                true => reference.revision = place.parse().ok()?,
                false => reference.location = place.into(),
            }
            Some(Self { case_id: case_id.into(), first_line, last_line, ..reference })
        };
        let message = format!(
            "{text:?} is no reference; give a URL, file:PATH:LINES, observation:N, artifact:N, task:N or finding:N"
        );
        parse().filter(|it| it.check().is_ok()).ok_or_else(|| Error::new(Code::Invalid, message))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ReferenceKind::Url => f.write_str(&self.location),
            ReferenceKind::File => write!(f, "file:{}", self.location),
            kind => write!(f, "{}:{}", kind.word(), self.revision),
        }?;
        for (mark, line) in
            [(':', self.first_line), ('-', self.last_line)].into_iter().filter(|it| it.1 > 0)
        {
            write!(f, "{mark}{line}")?;
        }
        if self.case_id.is_empty() { Ok(()) } else { write!(f, "@{}", self.case_id) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_reads_back_as_it_was_written_or_is_refused() {
        for text in [
            "https://a.example/x:1@y",
            "file:a@b:c.rs",
            "file:a.rs:3-9",
            "artifact:5:2@a@b:1",
            "task:7",
        ] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
        for text in [
            "javascript:alert(1)",
            "a.rs",
            "task:x",
            "task:7:1",
            "file:a:9-3",
            "finding:0",
            "file:",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
