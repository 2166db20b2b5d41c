//! The values of an enum as the words that people and models use for them.

use crate::{
    EntryKind, FindingState, MessageKind, Presence, ReferenceKind, Severity, TaskAction, TaskState,
};

/// An enum whose values have plain names.
pub trait Word: Copy + Sized {
    /// Every value that means something.
    fn all() -> impl Iterator<Item = Self>;

    /// Such as `pending`.
    fn word(self) -> String;

    /// In any letter case.
    fn from_word(word: &str) -> Option<Self> {
        Self::all().find(|it| it.word().eq_ignore_ascii_case(word.trim()))
    }
}

macro_rules! words {
    ($($name:ident),*) => {$(
        impl Word for $name {
            fn all() -> impl Iterator<Item = Self> {
                (0..).map_while(|it| Self::try_from(it).ok()).filter(|it| it.word() != "unspecified")
            }

            fn word(self) -> String {
                format!("{self:?}").to_lowercase()
            }
        }
    )*};
}

words!(
    EntryKind,
    FindingState,
    MessageKind,
    Presence,
    ReferenceKind,
    Severity,
    TaskAction,
    TaskState
);
