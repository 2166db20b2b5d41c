//! Which paths take no part.

use std::path::Path;

use ignore::{IncrementalIgnore, WalkBuilder, overrides::OverrideBuilder};

use super::folder::OWN;

/// What editors and file managers leave beside a file.
const LITTER: [&str; 9] = [
    "*~",
    ".*.sw?",
    "4913",
    ".#*",
    "#*#",
    "*___jb_*___",
    ".goutputstream-*",
    "*.crswap",
    ".DS_Store",
];

/// The rules as they are now. They are read from the disk as they are needed.
pub struct Rules(IncrementalIgnore);

impl Rules {
    pub fn of(root: &Path) -> Self {
        Self(walk(root).build_matchers().remove(0))
    }

    pub fn leave_out(&mut self, path: &str) -> bool {
        path.split('/').any(is_reserved) || self.0.matched(path, false).is_ignore()
    }
}

/// Rules above the folder count only as far as git would apply them.
pub fn walk(root: &Path) -> WalkBuilder {
    let mut litter = OverrideBuilder::new(root);
    for pattern in LITTER {
        litter.add(&format!("!{pattern}")).expect("it is fixed");
    }
    let in_repository = root.ancestors().any(|it| it.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).same_file_system(true).current_dir(root);
    walk.parents(in_repository).require_git(in_repository);
    walk.overrides(litter.build().expect("it is fixed"));
    walk.filter_entry(|entry| !is_reserved(&entry.file_name().to_string_lossy()));
    walk
}

/// Whoever can write into `.git` can run commands.
fn is_reserved(name: &str) -> bool {
    [".git", OWN].iter().any(|it| name.eq_ignore_ascii_case(it))
}

pub fn is_file_of_rules(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(".gitignore"))
}

/// Whether the `new` rules surely ignore all that the `old` ones did. Otherwise an agent could get
/// any ignored file, such as `.env`, by editing them.
pub fn only_add(old: &[u8], new: &[u8]) -> bool {
    let [old, new] = [old, new].map(String::from_utf8_lossy);
    let exceptions = |text| patterns(text).filter(|it| it.starts_with('!')).count();
    let mut later = patterns(&new);
    patterns(&old).all(|kept| later.any(|it| it == kept)) && exceptions(&new) == exceptions(&old)
}

fn patterns(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.filter(|it| !it.trim().is_empty() && !it.starts_with('#'))
}
