//! Ways to build the changes of artifacts, and what makes them well formed.

use serde::Serialize;

use crate::{
    Artifact, Change, Code, DeleteArtifact, Entry, Error, Format, Patch, PatchAction,
    PatchArtifact, PutArtifact, ReadArtifactResponse,
    change::Intent,
    check::{require, size},
    json, limits,
};

/// What an artifact holds. Strings turn into text, and byte vectors into bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    /// How to read `content`.
    pub format: Format,
    /// The bytes, exactly as they were written.
    pub content: Vec<u8>,
}

/// What a write must find at its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// No value.
    New,
    /// This version, as the newest.
    Version(u64),
    /// Whatever is there, which may be somebody else's update.
    Anything,
}

impl Value {
    /// `value` as JSON.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        let unfit = |cause| Error::new(Code::Invalid, format!("cannot convert the value: {cause}"));
        Ok(Self { format: Format::Json, content: serde_json::to_vec(value).map_err(unfit)? })
    }

    /// The content, unless its format is bytes.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.content).ok().filter(|_| self.format != Format::Bytes)
    }

    /// The content as JSON, in any type that it fits.
    pub fn parse<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T, Error> {
        let unfit = |cause| Error::new(Code::Invalid, format!("cannot convert the value: {cause}"));
        serde_json::from_slice(&self.content).map_err(unfit)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { format: Format::Text, content: text.into() }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(content: Vec<u8>) -> Self {
        Self { format: Format::Bytes, content }
    }
}

impl ReadArtifactResponse {
    /// The number of this version, for [`Expect::Version`].
    pub fn version(&self) -> u64 {
        self.entry.as_ref().map_or(0, |it| it.revision)
    }

    /// The content, with its format.
    pub fn into_value(self) -> Value {
        let artifact = self.entry.as_deref().and_then(Entry::artifact);
        Value { format: artifact.map_or(Format::Bytes, Artifact::format), content: self.content }
    }
}

impl Format {
    /// Checks that `content` is of this format. `what` names it in the error.
    pub fn check(self, what: &str, content: &[u8]) -> Result<(), Error> {
        let not_text =
            |_| Error::new(Code::Invalid, format!("{what} is not UTF-8; write it as bytes"));
        match self {
            Self::Bytes => Ok(()),
            Self::Text => str::from_utf8(content).map(drop).map_err(not_text),
            Self::Json => json::check(what, str::from_utf8(content).map_err(not_text)?),
        }
    }
}

impl Expect {
    fn fields(self) -> (Option<u64>, bool) {
        match self {
            Self::New => (Some(0), false),
            Self::Version(version) => (Some(version), false),
            Self::Anything => (None, true),
        }
    }
}

impl Change {
    /// Writes a new version at `path`.
    pub fn put(path: impl Into<String>, expect: Expect, value: impl Into<Value>) -> Self {
        let ((expected_version, overwrite), Value { format, content }) =
            (expect.fields(), value.into());
        let (path, format) = (path.into(), format.into());
        Intent::Put(PutArtifact { path, format, content, expected_version, overwrite }).into()
    }

    /// Edits the text at `path`. The search texts are a guard of their own, so [`Expect::Anything`]
    /// loses no update here.
    pub fn patch(path: impl Into<String>, expect: Expect, patches: impl Into<Vec<Patch>>) -> Self {
        let (path, patches, expected_version) = (path.into(), patches.into(), expect.fields().0);
        Intent::Patch(PatchArtifact { path, patches, expected_version }).into()
    }

    /// Ends the value at `path`. Its earlier versions stay.
    pub fn delete(path: impl Into<String>, expect: Expect) -> Self {
        let (expected_version, overwrite) = expect.fields();
        Intent::Delete(DeleteArtifact { path: path.into(), expected_version, overwrite }).into()
    }

    /// The path of the artifact that this changes, and the version that it expects there.
    pub fn artifact(&self) -> Option<(&str, Option<u64>)> {
        match self.intent.as_ref()? {
            Intent::Put(it) => Some((&it.path, it.expected_version)),
            Intent::Patch(it) => Some((&it.path, it.expected_version)),
            Intent::Delete(it) => Some((&it.path, it.expected_version)),
            _ => None,
        }
    }
}

impl Patch {
    /// Puts `text` in place of `search`.
    pub fn replace(search: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(PatchAction::Replace, search, text)
    }

    /// Removes `search`.
    pub fn delete(search: impl Into<String>) -> Self {
        Self::new(PatchAction::Delete, search, "")
    }

    /// Puts `text` just before `search`.
    pub fn insert_before(search: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(PatchAction::InsertBefore, search, text)
    }

    /// Puts `text` just after `search`.
    pub fn insert_after(search: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(PatchAction::InsertAfter, search, text)
    }

    /// Puts `text` at the end.
    pub fn append(text: impl Into<String>) -> Self {
        Self::new(PatchAction::Append, "", text)
    }

    /// Puts `text` at the start.
    pub fn prepend(text: impl Into<String>) -> Self {
        Self::new(PatchAction::Prepend, "", text)
    }

    /// Acts on one of several matches, counted from 1.
    pub fn nth(self, number: u32) -> Self {
        Self { occurrence: Some(number), ..self }
    }

    /// Acts on every match, of which there must be one.
    pub fn all(self) -> Self {
        Self { all: true, ..self }
    }

    /// A patch of any kind.
    pub fn new(action: PatchAction, search: impl Into<String>, text: impl Into<String>) -> Self {
        Self { action: action.into(), search: search.into(), text: text.into(), ..Self::default() }
    }

    fn flaw(&self) -> Option<&'static str> {
        let searches = !matches!(self.action(), PatchAction::Append | PatchAction::Prepend);
        let chooses = self.all || self.occurrence.is_some();
        Some(match self.action() {
            PatchAction::Unspecified => "has no action, or one that this version lacks",
            PatchAction::Delete if !self.text.is_empty() => "deletes, and so takes no text",
            _ if searches && self.search.is_empty() => "needs a search text",
            _ if !searches && (chooses || !self.search.is_empty()) => {
                "adds at one end, and so takes no search text, occurrence or all"
            }
            _ if self.all && self.occurrence.is_some() => "takes an occurrence or all, not both",
            _ if self.occurrence == Some(0) => "counts occurrences from 1",
            _ => return None,
        })
    }
}

impl PutArtifact {
    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        guard(self.expected_version, self.overwrite)?;
        size("the artifact", self.content.len(), limits::ARTIFACT_BYTES)?;
        let unknown = |_| Error::new(Code::Invalid, "the format is one that this version lacks");
        Format::try_from(self.format).map_err(unknown)?.check("the artifact", &self.content)?;
        Ok(self.content.len())
    }
}

impl PatchArtifact {
    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        require(!self.patches.is_empty(), "there are no patches; add one")?;
        require(
            self.expected_version != Some(0),
            "a patch edits a value; write a new path instead",
        )?;
        for (patch, number) in self.patches.iter().zip(1..) {
            if let Some(flaw) = patch.flaw() {
                return Err(Error::new(Code::Invalid, format!("patch {number} {flaw}")));
            }
        }
        Ok(self.patches.iter().map(|it| it.search.len() + it.text.len()).sum())
    }
}

pub(crate) fn guard(expected_version: Option<u64>, overwrite: bool) -> Result<(), Error> {
    require(
        expected_version.is_some() != overwrite,
        "give either expected_version, which is the version that you read or 0 for a new path, or \
         overwrite, which may undo another agent's update",
    )
}

/// Checks that `path` can name an artifact. Such a path stays within any folder that it is put in.
pub fn check_path(path: &str) -> Result<(), Error> {
    check_path_prefix(path)?;
    let is_plain = path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    if is_plain && !path.contains(char::is_control) {
        return Ok(());
    }
    let message = format!(
        "{path:?} is not a path; give names between single slashes, with no . or .. and no control \
         character, as in \"notes/plan.md\""
    );
    Err(Error::new(Code::Invalid, message))
}

pub(crate) fn check_path_prefix(prefix: &str) -> Result<(), Error> {
    require(prefix.len() <= limits::PATH_BYTES, "the path is over 1,024 bytes long; shorten it")
}
