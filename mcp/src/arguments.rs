//! A tool's arguments: their schema, and reading what a model sent.
//!
//! Schemas are flat, since some clients take no `$ref` or `oneOf`. A slip is forgiven if it can mean
//! only one thing, such as `"3"` for 3 or `caseId` for `case_id`. Anything else is refused, and so is
//! an unknown name, which may be a mistyped guard.

use blackboard_client::{
    ClaimToken, Code, EntryKind, Error, FindingState, Reference, Resolution, Result, Severity,
    TaskState,
};
use blackboard_proto::{PatchAction, Progress, Word};
use itertools::Itertools;
use serde_json::{Map, Value, json};

/// Larger whole numbers may have been rounded on their way.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// A tool's arguments, one of them, or a group that several tools share.
pub trait Arguments: Sized {
    fn describe(name: &'static str, description: &str, schema: &mut Schema);

    fn take(name: &'static str, given: &mut Map<String, Value>) -> Result<Self>;
}

/// The type of one argument.
pub trait Argument: Sized {
    fn schema() -> Value;

    /// The error says what it should be.
    fn parse(value: Value) -> std::result::Result<Self, String>;

    /// What it is when it is left out, if it may be.
    fn absent() -> Option<Self> {
        None
    }
}

#[derive(Default)]
pub struct Schema {
    properties: Map<String, Value>,
    required: Vec<&'static str>,
}

/// Declares a struct of [`Arguments`]. Its fields' doc comments are what a model reads.
macro_rules! arguments {
    ($(pub struct $name:ident { $($(#[doc = $doc:literal])? $access:vis $field:ident: $type:ty),* $(,)? })*) => {$(
        pub struct $name { $($access $field: $type),* }

        #[allow(unused_variables, reason = "a tool may have no arguments")]
        impl $crate::arguments::Arguments for $name {
            fn describe(_: &'static str, _: &str, schema: &mut $crate::arguments::Schema) {
                $(<$type as $crate::arguments::Arguments>::describe(stringify!($field), concat!($($doc)?), schema);)*
            }

            fn take(
                _: &'static str,
                given: &mut serde_json::Map<String, serde_json::Value>,
            ) -> blackboard_client::Result<Self> {
                Ok(Self { $($field: <$type as $crate::arguments::Arguments>::take(stringify!($field), given)?),* })
            }
        }
    )*};
}

/// Declares an enum whose values a model gives as words.
macro_rules! choice {
    (enum $name:ident { $($variant:ident),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum $name { $($variant),* }

        impl blackboard_proto::Word for $name {
            fn all() -> impl Iterator<Item = Self> {
                [$(Self::$variant),*].into_iter()
            }
        }

        $crate::arguments::words!($name);
    };
}

macro_rules! words {
    ($($name:ty),*) => {$(
        impl $crate::arguments::Argument for $name {
            fn schema() -> serde_json::Value {
                serde_json::json!({"type": "string", "enum": $crate::arguments::words_of::<Self>()})
            }

            fn parse(value: serde_json::Value) -> std::result::Result<Self, String> {
                let words = || format!("one of {}", $crate::arguments::words_of::<Self>().join(", "));
                value.as_str().and_then(blackboard_proto::Word::from_word).ok_or_else(words)
            }
        }
    )*};
}

pub(crate) use {arguments, choice, words};

words!(EntryKind, FindingState, PatchAction, Resolution, Severity, TaskState);

pub fn words_of<W: Word>() -> Vec<String> {
    W::all().map(W::word).collect()
}

impl Schema {
    pub fn of<A: Arguments>() -> Self {
        let mut schema = Self::default();
        A::describe("", "", &mut schema);
        schema
    }

    pub fn has(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn json(&self) -> Map<String, Value> {
        let required = (!self.required.is_empty()).then(|| ("required", json!(self.required)));
        let fields = [("type", json!("object")), ("properties", json!(self.properties))];
        fields.into_iter().chain(required).map(|(name, it)| (name.into(), it)).collect()
    }

    /// Gives each argument its exact name. Null stands for one that is left out.
    pub fn recognize(&self, given: Map<String, Value>) -> Result<Map<String, Value>> {
        let letters = |name: &str| name.replace(['_', '-'], "").trim().to_lowercase();
        let mut named = Map::new();
        for (key, value) in given {
            let Some(name) = self.properties.keys().find(|it| letters(it) == letters(&key)) else {
                let (key, known) =
                    (String::from_iter(key.chars().take(64)), self.properties.keys().join(", "));
                return Err(invalid(format!(
                    "there is no argument {key:?}; call again with only [{known}]"
                )));
            };
            if !value.is_null() && named.insert(name.clone(), value).is_some() {
                return Err(invalid(format!("{name} is given twice; give it once")));
            }
        }
        Ok(named)
    }
}

impl<A: Argument> Arguments for A {
    fn describe(name: &'static str, description: &str, schema: &mut Schema) {
        let (name, mut property) = (name.trim_start_matches("r#"), A::schema());
        if !description.is_empty() {
            property["description"] = description.trim().into();
        }
        schema.properties.insert(name.into(), property);
        schema.required.extend(A::absent().is_none().then_some(name));
    }

    fn take(name: &'static str, given: &mut Map<String, Value>) -> Result<Self> {
        let name = name.trim_start_matches("r#");
        match given.remove(name) {
            Some(value) => A::parse(value).map_err(|wanted| {
                invalid(format!("{name} should be {wanted}; mend it and call again"))
            }),
            None => {
                A::absent().ok_or_else(|| invalid(format!("{name} is missing; call again with it")))
            }
        }
    }
}

impl Argument for String {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        match value {
            Value::String(text) => Ok(text),
            Value::Number(whole) if !whole.is_f64() => Ok(whole.to_string()),
            _ => Err("a string".into()),
        }
    }
}

impl Argument for u64 {
    fn schema() -> Value {
        json!({"type": "integer"})
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        let is_whole = |it: &f64| it.fract() == 0.0 && (0.0..EXACT_FLOATS).contains(it);
        (value.as_u64())
            .or_else(|| value.as_str()?.trim().parse().ok())
            .or_else(|| value.as_f64().filter(is_whole).map(|it| it as u64))
            .ok_or_else(|| "a whole number, 0 or more".into())
    }
}

impl Argument for u32 {
    fn schema() -> Value {
        u64::schema()
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        u64::parse(value)?.try_into().map_err(|_| "a smaller number".into())
    }
}

impl Argument for f64 {
    fn schema() -> Value {
        json!({"type": "number"})
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .ok_or_else(|| "a number".into())
    }
}

impl Argument for bool {
    fn schema() -> Value {
        json!({"type": "boolean"})
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        let spelt = || value.as_str()?.trim().to_lowercase().parse().ok();
        value.as_bool().or_else(spelt).ok_or_else(|| "true or false".into())
    }

    fn absent() -> Option<Self> {
        Some(false)
    }
}

impl<A: Argument> Argument for Option<A> {
    fn schema() -> Value {
        A::schema()
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        A::parse(value).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

/// A lone item is a list of one, and some models put a whole list within a string.
impl<A: Argument> Argument for Vec<A> {
    fn schema() -> Value {
        json!({"type": "array", "items": A::schema()})
    }

    fn parse(value: Value) -> std::result::Result<Self, String> {
        let items = match value.as_str().and_then(|it| serde_json::from_str(it).ok()) {
            Some(items) => items,
            None if let Value::Array(items) = value => items,
            None => vec![value],
        };
        items
            .into_iter()
            .map(A::parse)
            .try_collect()
            .map_err(|it| format!("a list, with each item {it}"))
    }
}

macro_rules! tokens {
    ($($name:ty: $wanted:literal),*) => {$(
        impl Argument for $name {
            fn schema() -> Value {
                String::schema()
            }

            fn parse(value: Value) -> std::result::Result<Self, String> {
                value.as_str().and_then(|it| it.parse().ok()).ok_or_else(|| $wanted.into())
            }
        }
    )*};
}

tokens!(
    ClaimToken: "the string that task_claim or brief gave",
    Progress: "the string that the last wait gave",
    Reference: "a URL, file:PATH:LINES, observation:N, artifact:N, task:N or finding:N"
);

/// Where a listing that counts down goes on. `after` is `mark` and a number, or 0 for the start.
pub fn number_before(after: Option<String>, mark: &str) -> Result<Option<u64>> {
    let Some(after) = after.filter(|it| !matches!(it.trim(), "" | "0")) else { return Ok(None) };
    let number = after.trim().strip_prefix(mark).and_then(|it| it.parse::<u64>().ok());
    let wrong = || invalid("after is not what left_out gave; copy that, or leave it out");
    Ok(number.ok_or_else(wrong)?.checked_sub(1))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::Invalid, message)
}
