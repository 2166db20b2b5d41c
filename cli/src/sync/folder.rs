//! The files of one folder. Every name is opened from its parent's descriptor, and no symbolic link
//! is followed, so nothing outside is reached even if the folder changes meanwhile.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use blackboard_proto::limits::ARTIFACT_BYTES;
use rustix::{
    fs::{
        AtFlags, FileType, Mode, OFlags, RenameFlags, Stat, fchmod, fstat, mkdirat, openat,
        renameat, renameat_with, statat, unlinkat,
    },
    io::Errno,
};
use sha2::{Digest, Sha256};

/// The folder within it that holds what `sync` remembers.
pub const OWN: &str = ".blackboard-sync";

/// The file there that is on its way in or out.
const IN_TRANSIT: &str = "in-transit";

const READ: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub struct Folder {
    pub path: PathBuf,
    pub was_empty: bool,
    root: File,
    own: OwnedFd,
    /// Keeps a second `sync` out, and shows whether this is still the same folder.
    lock: File,
}

pub fn hash(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let path = path.canonicalize()?;
        let (root, was_empty) = (File::open(&path)?, path.read_dir()?.next().is_none());
        let (own, _) = parent(&root, &format!("{OWN}/lock"), true)?;
        let lock = create(&own, "lock", OFlags::empty())?;
        lock.try_lock().map_err(|_| io::Error::other("another `blackboard sync` is using it"))?;
        create(&own, ".gitignore", OFlags::TRUNC)?.write_all(b"*\n")?;
        Ok(Self { path, was_empty, root, own, lock })
    }

    /// Fails once it has been removed, replaced or unmounted.
    pub fn check(&self) -> io::Result<()> {
        let identity = |it: Stat| (it.st_dev, it.st_ino);
        let found = rustix::fs::stat(self.path.join(OWN).join("lock")).map(identity);
        let is_same = found == fstat(&self.lock).map(identity);
        is_same.then_some(()).ok_or_else(|| {
            io::Error::other("it was emptied, moved or unmounted; nothing was deleted on the board")
        })
    }

    /// At most one byte more than an artifact holds.
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.read_up_to(path, ARTIFACT_BYTES as u64 + 1)
    }

    pub fn read_up_to(&self, path: &str, most_bytes: u64) -> io::Result<Vec<u8>> {
        let ((parent, name), mut content) = (parent(&self.root, path, false)?, Vec::new());
        File::from(openat(parent, name, READ, Mode::empty())?)
            .take(most_bytes)
            .read_to_end(&mut content)?;
        Ok(content)
    }

    /// Whether there is surely no file at the path. A folder may be.
    pub fn lacks(&self, path: &str) -> bool {
        let found = parent(&self.root, path, false)
            .and_then(|(parent, name)| Ok(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?));
        match found {
            Ok(it) => FileType::from_raw_mode(it.st_mode) == FileType::Directory,
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }

    /// Puts `content` at `path` in one step. If that displaces anything but content with the hash
    /// `known`, it is kept under another name, whose path is returned.
    pub fn put(
        &self,
        path: &str,
        content: &[u8],
        known: Option<&str>,
    ) -> io::Result<Option<String>> {
        let (folder, name) = parent(&self.root, path, true)?;
        let old = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
        if old.is_some_and(|it| FileType::from_raw_mode(it.st_mode) != FileType::RegularFile) {
            return Err(io::Error::other("a folder or a link has its name"));
        }
        let new = self.write_in_transit(content)?;
        old.map_or(Ok(()), |it| fchmod(&new, Mode::from_raw_mode(it.st_mode & 0o777)))?;
        let is_known = old.is_some() && known == Some(&hash(&self.read(path)?));
        if is_known {
            renameat_with(&self.own, IN_TRANSIT, &folder, name, RenameFlags::EXCHANGE)?;
            return self.discard(&folder, path, known);
        }
        let kept = old.map(|_| keep((&folder, name), &folder, path)).transpose()?;
        renameat_with(&self.own, IN_TRANSIT, &folder, name, RenameFlags::NOREPLACE)?;
        Ok(kept)
    }

    /// Removes the file, or keeps it as [`put`](Self::put) does.
    pub fn remove(&self, path: &str, known: Option<&str>) -> io::Result<Option<String>> {
        let (folder, name) = parent(&self.root, path, false)?;
        renameat(&folder, name, &self.own, IN_TRANSIT)?;
        let kept = self.discard(&folder, path, known)?;
        // An empty folder would stand in the way of a file of its name.
        for (end, _) in path.rmatch_indices('/') {
            let (folder, name) = parent(&self.root, &path[..end], false)?;
            if unlinkat(folder, name, AtFlags::REMOVEDIR).is_err() {
                break;
            }
        }
        Ok(kept)
    }

    /// Replaces one of the files in [`OWN`], and returns it open at its end.
    pub fn store(&self, name: &str, content: &[u8]) -> io::Result<File> {
        let file = self.write_in_transit(content)?;
        renameat(&self.own, IN_TRANSIT, &self.own, name)?;
        Ok(file)
    }

    fn write_in_transit(&self, content: &[u8]) -> io::Result<File> {
        // What a crash left there may be another name of one of the person's files.
        let _ = unlinkat(&self.own, IN_TRANSIT, AtFlags::empty());
        let mut file = create(&self.own, IN_TRANSIT, OFlags::EXCL)?;
        file.write_all(content).and_then(|()| file.sync_data())?;
        Ok(file)
    }

    /// Looks again at what was just taken from `path`, since it may have been saved meanwhile.
    fn discard(
        &self,
        folder: &OwnedFd,
        path: &str,
        known: Option<&str>,
    ) -> io::Result<Option<String>> {
        let taken = self.read(&format!("{OWN}/{IN_TRANSIT}"));
        if !taken.is_ok_and(|it| known == Some(&hash(&it))) {
            return keep((&self.own, IN_TRANSIT), folder, path).map(Some);
        }
        unlinkat(&self.own, IN_TRANSIT, AtFlags::empty())?;
        Ok(None)
    }
}

/// Moves a file beside `path`, as `plan.conflict-1a2b3c.md` for `plan.md`, and returns its new path.
fn keep((from, old_name): (&OwnedFd, &str), folder: &OwnedFd, path: &str) -> io::Result<String> {
    let (above, name) = path.split_at(path.rfind('/').map_or(0, |it| it + 1));
    let (stem, extension) =
        name.split_at(name.rfind('.').filter(|&it| it > 0).unwrap_or(name.len()));
    // A name may have 255 bytes.
    let [stem, extension] =
        [(stem, 200), (extension, 32)].map(|(it, most)| &it[..it.floor_char_boundary(most)]);
    let name = format!("{stem}.conflict-{:06x}{extension}", rand::random_range(0..1 << 24));
    renameat_with(from, old_name, folder, &name, RenameFlags::NOREPLACE)?;
    Ok(format!("{above}{name}"))
}

/// The folder that holds `path`, and its last name.
fn parent<'a>(root: &File, path: &'a str, make: bool) -> io::Result<(OwnedFd, &'a str)> {
    let (mut folder, mut names) = (OwnedFd::from(root.try_clone()?), path.split('/'));
    let last = names.next_back().unwrap_or(path);
    for name in names {
        match make.then(|| mkdirat(&folder, name, Mode::from_raw_mode(0o777))) {
            None | Some(Ok(()) | Err(Errno::EXIST)) => {}
            Some(Err(error)) => return Err(error.into()),
        }
        folder = openat(&folder, name, READ | OFlags::DIRECTORY, Mode::empty())?;
    }
    Ok((folder, last))
}

fn create(folder: &OwnedFd, name: &str, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags, Mode::from_raw_mode(0o666))?.into())
}
