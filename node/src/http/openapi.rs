//! The OpenAPI document, from the schema and its comments.

use blackboard_json::spelling::{self, CONTENT_BASE64, Form, comment};
use itertools::Itertools;
use prost_reflect::{FieldDescriptor, MessageDescriptor, MethodDescriptor};
use serde_json::{Map, Value, json};

const JSON: &str = "application/json";

pub fn document() -> Value {
    let mut schemas = Map::new();
    let mut paths = Map::new();
    for (name, method) in spelling::methods() {
        paths.extend(path(&name, &method, &mut schemas).map(|it| (format!("/v1/{name}"), it)));
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Blackboard",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Any node takes any call. The token alone decides the tenant, the application and the agent.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    })
}

/// A session has none: each request is a call of its own.
fn path(name: &str, method: &MethodDescriptor, schemas: &mut Map<String, Value>) -> Option<Value> {
    let mut json = |message| json!({JSON: {"schema": reference(message, schemas)}});
    let bytes =
        || json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
    let query = |name, schema| json!({"name": name, "in": "query", "schema": schema});
    let mut operation =
        json!({"operationId": name, "description": comment(method.parent_file(), method.path())});
    let (verb, answer) = match name {
        "session" => return None,
        "subscribe" => {
            let texts = [
                "case_id",
                "case_prefix",
                "history_id",
                "kinds",
                "path",
                "path_prefix",
                "topic",
                "conversation",
            ];
            let parameters = (texts.map(|it| query(it, json!({"type": "string"}))).into_iter())
                .chain(
                    ["after", "deployment"]
                        .map(|it| query(it, json!({"type": "integer", "minimum": 0}))),
                )
                .chain([query("ready_tasks", json!({"type": "boolean"}))])
                .chain([
                    json!({"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}}),
                ]);
            operation["parameters"] = parameters.collect();
            operation["description"] =
                "Each event's data is an `Entry`. To resume, send the last event's ID.".into();
            ("get", json!({"text/event-stream": {}}))
        }
        "restore" => {
            let checksum = json!({"name": "sha256", "in": "query", "required": true, "description": "The backup's last 32 bytes, in hexadecimal.", "schema": {"type": "string"}});
            operation["parameters"] = json!([checksum]);
            operation["requestBody"] = json!({"content": bytes()});
            ("post", json(method.output()))
        }
        _ => {
            operation["requestBody"] = json!({"content": json(method.input())});
            ("post", if method.is_server_streaming() { bytes() } else { json(method.output()) })
        }
    };
    operation["responses"] = json!({
        "200": {"description": "The answer.", "content": answer},
        "default": {"description": "A refusal, or with 504 an unknown outcome.", "content": json(spelling::message("Error"))},
    });
    Some(json!({verb: operation}))
}

/// Adds the message to `schemas`, with those that it holds.
fn reference(message: MessageDescriptor, schemas: &mut Map<String, Value>) -> Value {
    let name = message.name();
    if !schemas.contains_key(name) {
        // An error holds its cause, so the name is taken first.
        schemas.insert(name.into(), Value::Null);
        let mut properties = Map::new();
        for field in message.fields() {
            properties.insert(spelling::name(&field).into(), property(&field, schemas));
            if matches!(Form::of(&field), Form::Content) {
                let mut other = one(Form::Base64, schemas);
                other["description"] =
                    "In place of `content`, for bytes that are not UTF-8.".into();
                properties.insert(CONTENT_BASE64.into(), other);
            }
        }
        let choices = message.oneofs().filter(|it| it.fields().len() > 1).map(|group| {
            format!(
                "It has at most one of {}.",
                group.fields().map(|it| format!("`{}`", it.name())).join(", ")
            )
        });
        let description =
            [comment(message.parent_file(), message.path())].into_iter().chain(choices).join(" ");
        schemas[name] = json!({"type": "object", "description": description.trim(), "properties": properties, "additionalProperties": false});
    }
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn property(field: &FieldDescriptor, schemas: &mut Map<String, Value>) -> Value {
    let item = one(Form::of(field), schemas);
    let mut property = if field.is_list() { json!({"type": "array", "items": item}) } else { item };
    let description = comment(field.parent_file(), field.path());
    if !description.is_empty() && property.get("description").is_none() {
        property["description"] = description.into();
    }
    property
}

fn one(form: Form, schemas: &mut Map<String, Value>) -> Value {
    match form {
        Form::Flag => json!({"type": "boolean"}),
        Form::Count(most) => json!({"type": "integer", "minimum": 0, "maximum": most}),
        Form::Fraction => json!({"type": "number"}),
        Form::Identifier => json!({"type": "string", "pattern": "^[0-9a-f]{16}$"}),
        Form::Text | Form::Content => json!({"type": "string"}),
        Form::Json => {
            json!({"description": "Any JSON. Its numbers and the order of its keys are kept."})
        }
        Form::Base64 => json!({"type": "string", "contentEncoding": "base64"}),
        Form::Word(values) => {
            json!({"type": "string", "enum": values.values().filter_map(|it| spelling::word(&it)).collect_vec()})
        }
        Form::Object(message) => reference(message, schemas),
    }
}
