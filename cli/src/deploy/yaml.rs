//! Reading one YAML file, with errors that name the file and the line.

use std::{
    fmt::{self, Display},
    fs::File,
    marker::PhantomData,
    path::{Path, PathBuf},
};

use blackboard_client::{Code, Error, Result};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_saphyr::{Spanned, UserMessageFormatter};

use super::layout::NESTED_KEYS;
use crate::input;

/// How many slips of the hand still count as an attempt at `blackboard`.
const SLIPS: usize = 2;

/// A kind of file. A key of ours that passed for the runtime's would be dropped in silence, and a
/// restriction with it, so those that come close are refused.
pub trait Layout: DeserializeOwned {
    const KEYS: &[&str];
}

pub struct Source(pub PathBuf);

impl Source {
    pub fn read<L: Layout>(path: &Path) -> Result<(Self, L)> {
        let (source, text) =
            (Self(path.into()), input::read(&format!("{path:?}"), File::open(path))?);
        let Keys(keys) = source.parse(&text)?;
        if keys.is_empty() {
            return Err(source.error_in_line(1, "the file is empty; give at least `name:`"));
        }
        keys.iter().try_for_each(|key| source.check_key::<L>(key))?;
        let content = source.parse(&text)?;
        Ok((source, content))
    }

    pub fn error<T>(&self, at: &Spanned<T>, message: impl Display) -> Error {
        self.error_in_line(at.referenced.line(), message)
    }

    fn error_in_line(&self, line: u64, message: impl Display) -> Error {
        Error::new(Code::Invalid, format!("{}:{}: {message}", self.0.display(), line.max(1)))
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        serde_saphyr::from_str(text).map_err(|error| {
            let message = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let cause = cause.replace("sequence start", "a list").replace("mapping start", "keys");
            self.error_in_line(error.location().map_or(1, |it| it.line()), cause)
        })
    }

    fn check_key<L: Layout>(&self, key: &Spanned<String>) -> Result<()> {
        let (given, plain) = (&key.value, |key: &str| key.to_lowercase().replace(['-', '_'], ""));
        let resembles = |ours: &&&str| {
            let slips = if **ours == "blackboard" { SLIPS } else { 0 };
            strsim::osa_distance(&plain(given), &plain(ours)) <= slips
        };
        if let Some(ours) = L::KEYS.iter().find(resembles).filter(|ours| *ours != given) {
            return Err(self.error(key, format!("`{given}` would be ignored; write `{ours}`")));
        }
        if let Some((file, _)) =
            NESTED_KEYS.iter().find(|it| it.1.iter().any(|ours| resembles(&ours)))
        {
            let message =
                format!("`{given}` would be ignored here; indent it under `blackboard:` in {file}");
            return Err(self.error(key, message));
        }
        Ok(())
    }
}

/// For a key that may be left out, but not left empty: that could mean its default, or no limit.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    value: D,
) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// A list's item that is a bare name, or keys with a `name` among them.
pub struct NameOr<T>(pub T);

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for NameOr<T> {
    fn deserialize<D: Deserializer<'de>>(item: D) -> std::result::Result<Self, D::Error> {
        item.deserialize_any(Item(PhantomData)).map(Self)
    }
}

struct Item<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + From<String>> Visitor<'de> for Item<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name, or keys with `name` among them")
    }

    fn visit_str<E>(self, name: &str) -> std::result::Result<T, E> {
        Ok(name.to_owned().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> std::result::Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(keys))
    }
}

/// The keys at the top of a file.
#[derive(Default)]
struct Keys(Vec<Spanned<String>>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(file: D) -> std::result::Result<Self, D::Error> {
        file.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("keys such as `name:`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut pairs: A) -> std::result::Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = pairs.next_entry()? {
            self.0.push(key);
        }
        Ok(self)
    }
}
