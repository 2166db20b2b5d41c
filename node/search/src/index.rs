//! Adding to an index, erasing from it, and noticing that it is damaged.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use tantivy::{
    IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Term,
    index::SegmentComponent,
    indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy},
};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Document, Error, Result, Snapshot,
    fields::{ANALYZER, FIELDS},
    files::Files,
    words::analyzer,
};

/// A segment this large is merged no further. That bounds a merge's memory, and what an erasure rewrites.
const SEGMENT_ENTRIES: usize = 30_000;
/// Room for one step's entries, so that a step makes one segment. Merges are half the cost of indexing.
const WRITER_BYTES: usize = 40 << 20;

/// The positions up to which an index has taken entries in, and taken erased cases out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub indexed: u64,
    pub erased: u64,
}

/// Its threads have the priority of the one that opens it or erases from it.
pub struct Index {
    folder: PathBuf,
    writer: IndexWriter,
    reader: IndexReader,
    progress: Progress,
}

impl Index {
    /// Makes it if need be. With `checks` it reads every byte, and fails if any is wrong.
    pub fn open(folder: &Path, checks: bool) -> Result<Self> {
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let builder = tantivy::Index::builder().schema(FIELDS.schema.clone()).settings(settings);
        let index = builder.open_or_create(Files::open(folder)?)?;
        index.tokenizers().register(ANALYZER, analyzer());
        let metas = index.load_metas()?;
        let progress = metas.payload.as_deref().map_or(Some(Progress::default()), Progress::parse);
        let progress = progress.filter(|it| it.indexed > 0 || metas.segments.is_empty());
        let progress = progress.ok_or_else(|| damaged("the note of its progress"))?;
        // tantivy takes a segment whose positions are gone for one that never had any.
        for name in metas.segments.iter().map(|it| it.relative_path(SegmentComponent::Positions)) {
            fs::metadata(folder.join(name))?;
        }
        let live = metas.segments.iter().map(|it| it.id().uuid_string()).collect_vec();
        for file in fs::read_dir(folder)? {
            let name = file?.file_name().to_string_lossy().into_owned();
            let is_live = live.iter().any(|it| name.starts_with(it));
            if is_live && checks && !index.directory().validate_checksum(name.as_ref())? {
                return Err(damaged(&name));
            } else if !is_live && !name.starts_with('.') && name != "meta.json" {
                // A crash may have left a file that tantivy has no note of, and that no erasure would find.
                fs::remove_file(folder.join(name))?;
            }
        }
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { folder: folder.into(), writer: writer(&index)?, reader, progress })
    }

    /// As a folder has it, unchecked.
    pub fn progress_in(folder: &Path) -> Option<Progress> {
        let metas: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.join("meta.json")).ok()?).ok()?;
        Progress::parse(metas["payload"].as_str()?)
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { searcher: self.reader.searcher(), position: self.progress.indexed }
    }

    /// `documents` are those of all the entries after its progress, and up to `position`.
    pub fn add(&mut self, documents: impl Iterator<Item = Document>, position: u64) -> Result<()> {
        for document in documents {
            self.writer.add_document(document.0)?;
        }
        self.commit(Progress { indexed: position, ..self.progress })
    }

    /// Rewrites the segments that hold any of these cases, so that no file keeps a term of theirs.
    pub fn erase(mut self, case_ids: impl Iterator<Item = String>, position: u64) -> Result<Self> {
        for case_id in case_ids {
            self.writer.delete_term(Term::from_field_text(FIELDS.case, &case_id));
        }
        // A crash from here on must find the work still to do.
        self.commit(self.progress)?;
        let index = self.writer.index().clone();
        self.writer.wait_merging_threads()?;
        let mut rewriter = writer(&index)?;
        rewriter.set_merge_policy(Box::new(NoMergePolicy));
        for segment in index
            .searchable_segment_metas()?
            .into_iter()
            .filter(|it| it.has_deletes())
            .map(|it| it.id())
            .collect_vec()
        {
            rewriter.merge(&[segment]).wait()?;
        }
        drop((rewriter, self.reader, index));
        let mut reopened = Self::open(&self.folder, false)?;
        File::open(&self.folder)?.sync_all()?;
        reopened.commit(Progress { erased: position, ..self.progress })?;
        Ok(reopened)
    }

    /// Ends its merges, which would otherwise go on writing files.
    pub fn close(self) -> Result<()> {
        self.writer.set_merge_policy(Box::new(NoMergePolicy));
        self.writer.wait_merging_threads()
    }

    fn commit(&mut self, progress: Progress) -> Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&progress.note());
        commit.commit()?;
        self.progress = progress;
        self.reader.reload()
    }
}

impl Progress {
    /// tantivy keeps no checksum of it.
    fn note(self) -> String {
        let text = format!("{} {}", self.indexed, self.erased);
        format!("{text} {:x}", xxh3_64(text.as_bytes()))
    }

    fn parse(note: &str) -> Option<Self> {
        let (indexed, erased) = note.split(' ').map(|it| it.parse().ok()).next_tuple()?;
        Some(Self { indexed: indexed?, erased: erased? }).filter(|it| it.note() == note)
    }
}

fn writer(index: &tantivy::Index) -> Result<IndexWriter> {
    let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_BYTES);
    let writer = index.writer_with_options(options.num_merge_threads(1).build())?;
    let mut policy = LogMergePolicy::default();
    policy.set_max_docs_before_merge(SEGMENT_ENTRIES);
    policy.set_min_num_segments(12);
    // Else each few searches of a live application would merge its last ten thousand entries again.
    policy.set_min_layer_size(100);
    writer.set_merge_policy(Box::new(policy));
    Ok(writer)
}

fn damaged(what: &str) -> Error {
    Error::InternalError(format!("{what} is damaged"))
}
