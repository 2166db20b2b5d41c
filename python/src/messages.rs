//! Messages and errors, on their way to and from Python.

use blackboard_client::{Error, Result};
use blackboard_json::{from_json, spelling, to_json};
use prost::Message;
use pyo3::prelude::*;

/// `name` is the message's in the schema.
pub fn read<M: Message + Default>(name: &str, json: &[u8]) -> Result<M> {
    from_json::decode("an argument is wrong", spelling::message(name), json).map_err(|mut error| {
        // The caller never saw that text, so a place in it would not help.
        error.message.truncate(error.message.rfind(" at line 1 ").unwrap_or(usize::MAX));
        // Nothing else that Pydantic writes is no JSON.
        for complaint in [": expected value", ": invalid number"] {
            if let Some(place) = error.message.strip_suffix(complaint) {
                error.message = format!("{place}: JSON has no NaN or infinity");
            }
        }
        error
    })
}

pub fn write(name: &str, message: &impl Message) -> String {
    to_json::encode(spelling::message(name), &message.encode_to_vec())
}

/// As the exception of its code.
pub fn raise(error: Error) -> PyErr {
    let exception = |py: Python| {
        let errors = py.import("blackboard_client.errors")?;
        errors.call_method1("_from_json", (write("Error", &error),)).map(PyErr::from_value)
    };
    Python::attach(exception).unwrap_or_else(|failure| failure)
}
