//! A request from its JSON. Whatever might hide a mistyped guard is refused: a field that is unknown,
//! given twice or null.

use std::{cell::Cell, fmt};

use base64::prelude::{BASE64_STANDARD, Engine};
use blackboard_proto::{Code, Error, Format, json};
use itertools::Itertools;
use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor, Value};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::spelling::{self, CONTENT, CONTENT_BASE64, Form};

/// Outside payloads, which stay text. The largest manifest has 32,000.
pub const MOST_VALUES: usize = 40_000;
/// A parser's message may quote a whole value.
const COMPLAINT_BYTES: usize = 600;

/// No body at all stands for `{}`. The message of a refusal begins with `complaint`.
pub fn decode<R: Message + Default>(
    complaint: &str,
    message: MessageDescriptor,
    body: &[u8],
) -> Result<R, Error> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_end();
    let mut parser =
        serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body });
    let values_left = Cell::new(MOST_VALUES);
    let parsed = parser.deserialize_map(Object(message, &values_left));
    match parsed.and_then(|it| parser.end().map(|()| it)) {
        Ok(dynamic) => Ok(dynamic.transcode_to().expect("it is of the same schema")),
        Err(_) if values_left.get() == 0 => Err(too_many_values()),
        Err(cause) => {
            let cause = cause.to_string();
            let cause = &cause[..cause.floor_char_boundary(COMPLAINT_BYTES)];
            Err(Error::new(Code::Invalid, format!("{complaint}: {cause}")))
        }
    }
}

pub fn too_many_values() -> Error {
    let message = format!("the request has over {MOST_VALUES} values; split it");
    Error::new(Code::TooLarge, message)
}

struct Object<'a>(MessageDescriptor, &'a Cell<usize>);

/// One value of a field, which for a list is one item.
struct Item<'a> {
    form: &'a Form,
    values_left: &'a Cell<usize>,
}

struct List<'a>(Item<'a>);

impl<'de> Visitor<'de> for Object<'_> {
    type Value = DynamicMessage;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<DynamicMessage, A::Error> {
        let (mut message, mut given) = (DynamicMessage::new(self.0.clone()), Vec::new());
        let mut is_text = false;
        while let Some(key) = pairs.next_key::<String>()? {
            let (field, form) = self.field(&key).map_err(A::Error::custom)?;
            check_first(&field, &given).map_err(A::Error::custom)?;
            is_text |= matches!(form, Form::Content);
            let item = Item { form: &form, values_left: self.1 };
            let value = match field.is_list() {
                true => pairs.next_value_seed(List(item)),
                false => pairs.next_value_seed(item),
            };
            message
                .set_field(&field, value.map_err(|it| A::Error::custom(format!("{key}: {it}")))?);
            given.push(field);
        }
        // What comes as text is text, unless the request says otherwise.
        if let Some(format) = is_text.then(|| self.0.get_field_by_name("format")).flatten()
            && !given.contains(&format)
        {
            message.set_field(&format, Value::EnumNumber(Format::Text.into()));
        }
        Ok(message)
    }
}

impl Object<'_> {
    fn field(&self, key: &str) -> Result<(FieldDescriptor, Form), String> {
        let name = if key == CONTENT_BASE64 { CONTENT } else { key };
        let found = (self.0.get_field_by_name(name))
            .or_else(|| self.0.get_field_by_name(&format!("{name}_json")))
            .filter(|it| spelling::name(it) == name);
        match found.map(|it| (Form::of(&it), it)) {
            Some((form, field)) if name == key => Ok((field, form)),
            Some((Form::Content, field)) => Ok((field, Form::Base64)),
            _ => {
                let known = self.0.fields().map(|it| spelling::name(&it).to_owned()).join(", ");
                Err(format!("there is no field {key:?} among [{known}]"))
            }
        }
    }
}

fn check_first(field: &FieldDescriptor, given: &[FieldDescriptor]) -> Result<(), String> {
    let group = field.containing_oneof();
    let is_rival =
        |it: &&FieldDescriptor| *it == field || group.is_some() && it.containing_oneof() == group;
    match given.iter().find(is_rival) {
        None => Ok(()),
        Some(same) if same == field => Err(format!("{} is given twice", spelling::name(field))),
        Some(other) => Err(format!("give {} or {}, and not both", other.name(), field.name())),
    }
}

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        let left = self.values_left.get().checked_sub(1);
        self.values_left.set(left.ok_or_else(|| D::Error::custom("too many values"))?);
        let unfit = |wanted: &str| D::Error::custom(format!("it should be {wanted}"));
        Ok(match self.form {
            Form::Flag => Value::Bool(bool::deserialize(parser)?),
            Form::Count(u64::MAX) => Value::U64(u64::deserialize(parser)?),
            Form::Count(_) => Value::U32(u32::deserialize(parser)?),
            Form::Fraction => Value::F64(f64::deserialize(parser)?),
            Form::Identifier => Value::U64(
                u64::from_str_radix(&String::deserialize(parser)?, 16)
                    .map_err(|_| unfit("16 hexadecimal digits"))?,
            ),
            Form::Text => Value::String(String::deserialize(parser)?),
            Form::Json => Value::String(json::compact(<&RawValue>::deserialize(parser)?.get())),
            Form::Content => Value::Bytes(String::deserialize(parser)?.into()),
            Form::Base64 => {
                let bytes = BASE64_STANDARD.decode(String::deserialize(parser)?);
                Value::Bytes(bytes.map_err(|_| unfit("base64"))?.into())
            }
            Form::Word(values) => {
                let word = String::deserialize(parser)?;
                let words = || values.values().filter_map(|it| Some((spelling::word(&it)?, it)));
                let found = words().find(|it| it.0.eq_ignore_ascii_case(&word));
                let choice = || unfit(&format!("one of {}", words().map(|it| it.0).join(", ")));
                Value::EnumNumber(found.ok_or_else(choice)?.1.number())
            }
            Form::Object(message) => {
                Value::Message(parser.deserialize_map(Object(message.clone(), self.values_left))?)
            }
        })
    }
}

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let next = || items.next_element_seed(Item { ..self.0 }).transpose();
        Ok(Value::List(std::iter::from_fn(next).try_collect()?))
    }
}
