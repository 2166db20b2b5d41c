//! The schema's messages as JSON, for the node's `/v1` and for the Python package.

pub mod from_json;
pub mod operations;
pub mod spelling;
pub mod to_json;
