//! The values of an enum as the words that people and models use for them.

use std::fmt::Debug;

use crate::{
    EntryKind, FindingState, MessageKind, PatchAction, Presence, ReferenceKind, Relation,
    Resolution, Severity, TaskAction, TaskState,
};

/// An enum whose values have plain names.
pub trait Word: Copy + Debug {
    /// Every value that means something.
    fn all() -> impl Iterator<Item = Self>;

    /// Such as `pending`.
    fn word(self) -> String {
        snake_case(&format!("{self:?}"))
    }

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
        }
    )*};
}

words!(
    EntryKind,
    FindingState,
    MessageKind,
    PatchAction,
    Presence,
    ReferenceKind,
    Relation,
    Resolution,
    Severity,
    TaskAction,
    TaskState
);

/// `InsertBefore` as `insert_before`.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        snake.extend((letter.is_uppercase() && !snake.is_empty()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
