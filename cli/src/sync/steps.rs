//! Carrying one path's change over to the other side.

use std::io::{self, ErrorKind};

use blackboard_client::{Artifact, Code, Error, Expect, Format, Result};

use super::{
    folder::{self, Folder},
    memory::Known,
    rules, unusable,
};
use crate::input;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// It comes first, since it may make room for another path.
    Remove,
    Forget,
    Fetch,
    /// In place of this version, if the path has one.
    Send(Option<u64>),
    Delete(u64),
}

pub struct Place<'a> {
    pub folder: &'a Folder,
    pub artifact: Artifact,
    pub path: &'a str,
    pub known: Option<&'a Known>,
    /// The file's hash, as the scan found it.
    pub found: Option<&'a str>,
    /// Whether the folder was empty, and so has nothing that new rules could uncover.
    pub takes_any_rules: bool,
}

/// What the two sides now agree on, and an action and its detail to tell of.
pub type Done = (Option<Known>, Option<(&'static str, String)>);

impl Place<'_> {
    pub async fn take(&self, step: Step) -> Result<Done> {
        match step {
            Step::Forget => Ok((None, None)),
            Step::Remove => {
                self.check_rules(b"")?;
                let kept = self
                    .folder
                    .remove(self.path, self.known_hash())
                    .map_err(|it| self.failure(it))?;
                Ok((
                    None,
                    Some(kept.map_or(("removed", "it was deleted on the board".into()), conflict)),
                ))
            }
            Step::Fetch => self.fetch().await,
            Step::Send(replaced) => self.send(replaced).await,
            Step::Delete(version) => {
                let revision = self.artifact.delete(Expect::Version(version)).await?.revision;
                Ok((None, Some(("deleted", format!("at revision {revision}")))))
            }
        }
    }

    async fn fetch(&self) -> Result<Done> {
        let read = self.artifact.read().await?;
        let author = read.entry.as_ref().map(|it| it.author.clone()).unwrap_or_default();
        let (version, value) = (read.version(), read.into_value());
        let known = Known {
            version,
            hash: folder::hash(&value.content),
            json: value.format == Format::Json,
        };
        if self.found == Some(&known.hash) {
            return Ok((Some(known), None));
        }
        self.check_rules(&value.content)?;
        let kept = self
            .folder
            .put(self.path, &value.content, self.known_hash())
            .map_err(|it| self.failure(it))?;
        Ok((
            Some(known),
            Some(kept.map_or(("fetched", format!("version {version}, by {author}")), conflict)),
        ))
    }

    async fn send(&self, replaced: Option<u64>) -> Result<Done> {
        let content = self.folder.read(self.path).map_err(|it| self.failure(it))?;
        let hash = folder::hash(&content);
        let value = input::guess(self.path, content, self.known.is_some_and(|it| it.json));
        let (json, expect) =
            (value.format == Format::Json, replaced.map_or(Expect::New, Expect::Version));
        let version = self.artifact.write(expect, value).await?.revision;
        let news = match (replaced, self.known) {
            (None, Some(_)) => {
                ("conflict", format!("it was deleted on the board; yours is version {version}"))
            }
            _ => ("sent", format!("version {version}")),
        };
        Ok((Some(Known { version, hash, json }), Some(news)))
    }

    fn check_rules(&self, new: &[u8]) -> Result<()> {
        if self.takes_any_rules || !rules::is_file_of_rules(self.path) {
            return Ok(());
        }
        let old = self
            .found
            .map(|_| self.folder.read(self.path))
            .transpose()
            .map_err(|it| self.failure(it))?;
        let message = "the board's version may uncover ignored files; if it is right, make the file the same yourself";
        let is_safe = rules::only_add(&old.unwrap_or_default(), new);
        is_safe.then_some(()).ok_or_else(|| Error::new(Code::Denied, message))
    }

    fn known_hash(&self) -> Option<&str> {
        self.known.map(|it| &*it.hash)
    }

    /// A file that came or went since the scan is a matter for the next pass.
    fn failure(&self, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::NotFound | ErrorKind::AlreadyExists => {
                Error::new(Code::Conflict, cause.to_string())
            }
            _ => unusable(&self.folder.path, cause),
        }
    }
}

fn conflict(kept: String) -> (&'static str, String) {
    ("conflict", format!("both sides changed it; yours is kept as {kept}"))
}
