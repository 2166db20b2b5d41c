//! How the schema is spelt in JSON. Reading, writing and the OpenAPI document all follow this.
//!
//! It departs from protobuf's own mapping where that is awkward by hand: a revision is a number, an
//! enum's value is a plain word, and a payload is JSON and not a string that holds some.

use std::sync::LazyLock;

use blackboard_proto::{SCHEMA, snake_case};
use itertools::Itertools;
use prost_reflect::{
    DescriptorPool, EnumValueDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor,
    MethodDescriptor,
};

/// A field of this name is text, or under the other name base64.
pub const CONTENT: &str = "content";
pub const CONTENT_BASE64: &str = "content_base64";

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(SCHEMA).expect("the build checked the schema"));

/// The form of one value of a field.
pub enum Form {
    Flag,
    /// With its largest value.
    Count(u64),
    Fraction,
    /// Sixteen hexadecimal digits, since JavaScript would round such a random number.
    Identifier,
    Text,
    Json,
    Content,
    Base64,
    Word(prost_reflect::EnumDescriptor),
    Object(MessageDescriptor),
}

impl Form {
    pub fn of(field: &FieldDescriptor) -> Self {
        match field.kind() {
            Kind::Bool => Self::Flag,
            Kind::Uint32 => Self::Count(u32::MAX.into()),
            Kind::Uint64 => Self::Count(u64::MAX),
            Kind::Double => Self::Fraction,
            Kind::Fixed64 => Self::Identifier,
            Kind::String if field.name() != name(field) => Self::Json,
            Kind::String => Self::Text,
            Kind::Bytes if field.name() == CONTENT => Self::Content,
            Kind::Bytes => Self::Base64,
            Kind::Enum(values) => Self::Word(values),
            Kind::Message(message) => Self::Object(message),
            other => unreachable!("the schema has no {other:?}"),
        }
    }
}

pub fn name(field: &FieldDescriptor) -> &str {
    field.name().strip_suffix("_json").unwrap_or(field.name())
}

/// `TASK_STATE_PENDING` is `pending`. A code stays whole, and an unspecified value has no word.
pub fn word(value: &EnumValueDescriptor) -> Option<String> {
    let prefix = snake_case(value.parent_enum().name()) + "_";
    let word = value.name().to_lowercase().strip_prefix(&prefix).map(String::from);
    (!value.name().ends_with("_UNSPECIFIED")).then(|| word.unwrap_or_else(|| value.name().into()))
}

pub fn message(name: &str) -> MessageDescriptor {
    POOL.get_message_by_name(&format!("blackboard.v1.{name}")).expect("the schema has it")
}

/// Each RPC, with its name in a path.
pub fn methods() -> Vec<(String, MethodDescriptor)> {
    let service = POOL.services().next().expect("the schema has a service");
    service.methods().map(|it| (snake_case(it.name()), it)).collect()
}

/// What the schema says of the item at a path, on one line.
pub fn comment(file: FileDescriptor, path: &[i32]) -> String {
    let places = file.file_descriptor_proto().source_code_info.iter().flat_map(|it| &it.location);
    let comments = places.filter(|it| it.path == path).map(|it| it.leading_comments());
    comments.flat_map(str::split_whitespace).join(" ")
}
