//! An answer as JSON. A field that has no presence is always there, so that revision 0 shows.

use base64::prelude::{BASE64_STANDARD, Engine};
use blackboard_proto::json;
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor, ReflectMessage, Value};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use crate::spelling::{self, CONTENT_BASE64, Form};

/// `encoded` is protobuf. The text has no line break.
pub fn encode(message: MessageDescriptor, encoded: &[u8]) -> String {
    let dynamic = DynamicMessage::decode(message, encoded).expect("it is of the same schema");
    serde_json::to_string(&Object(&dynamic)).expect("it is plain data")
}

struct Object<'a>(&'a DynamicMessage);

struct Item<'a>(&'a Form, &'a Value);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut pairs = serializer.serialize_map(None)?;
        for field in self.0.descriptor().fields() {
            let form = Form::of(&field);
            if !self.0.has_field(&field) && !shows_its_default(&field, &form) {
                continue;
            }
            match (&form, &*self.0.get_field(&field)) {
                (Form::Content, value @ Value::Bytes(bytes)) if str::from_utf8(bytes).is_err() => {
                    pairs.serialize_entry(CONTENT_BASE64, &Item(&Form::Base64, value))?;
                }
                (_, value) => pairs.serialize_entry(spelling::name(&field), &Item(&form, value))?,
            }
        }
        pairs.end()
    }
}

/// An error has only the details that go with its code, and an entry is without its content.
fn shows_its_default(field: &FieldDescriptor, form: &Form) -> bool {
    match (form, field.parent_message().name()) {
        (Form::Json, _) | (Form::Content, "Artifact") | (_, "Error") => false,
        _ if field.is_list() => true,
        (Form::Word(values), _) => spelling::word(&values.default_value()).is_some(),
        _ => !field.supports_presence(),
    }
}

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self(form, Value::List(items)) => {
                serializer.collect_seq(items.iter().map(|it| Item(form, it)))
            }
            Self(Form::Identifier, Value::U64(id)) => format!("{id:016x}").serialize(serializer),
            Self(Form::Json, Value::String(text)) => {
                let raw = RawValue::from_string(json::compact(text));
                raw.expect("the node checked it").serialize(serializer)
            }
            Self(Form::Content, Value::Bytes(it)) => {
                String::from_utf8_lossy(it).serialize(serializer)
            }
            Self(Form::Word(values), Value::EnumNumber(number)) => {
                values.get_value(*number).as_ref().and_then(spelling::word).serialize(serializer)
            }
            Self(_, Value::Bytes(it)) => BASE64_STANDARD.encode(it).serialize(serializer),
            Self(_, Value::Message(it)) => Object(it).serialize(serializer),
            Self(_, Value::Bool(it)) => it.serialize(serializer),
            Self(_, Value::U32(it)) => it.serialize(serializer),
            Self(_, Value::U64(it)) => it.serialize(serializer),
            Self(_, Value::F64(it)) => it.serialize(serializer),
            Self(_, Value::String(it)) => it.serialize(serializer),
            Self(_, other) => unreachable!("the schema has no {other:?}"),
        }
    }
}
