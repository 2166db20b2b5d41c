//! Any operation's request and answer, by its name in the schema.

use blackboard_proto::{self as proto, Answer, Code, Error, Operation};
use prost::Message;

use crate::{from_json, spelling, to_json};

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        /// The message of a refusal begins with `complaint`.
        pub fn request(complaint: &str, name: &str, body: &[u8]) -> Result<Operation, Error> {
            match name {
                $(stringify!($name) => {
                    from_json::decode(complaint, descriptor!($request), body).map(Operation::$variant)
                })*
                _ => Err(Error::new(Code::Invalid, format!("there is no operation {name:?}"))),
            }
        }

        pub fn answer(answer: &Answer) -> String {
            match answer {
                $(Answer::$variant(it) => to_json::encode(descriptor!($response), &it.encode_to_vec()),)*
            }
        }
    };
}

/// Looks it up only once.
macro_rules! descriptor {
    ($message:ident) => {{
        static FOUND: std::sync::OnceLock<prost_reflect::MessageDescriptor> =
            std::sync::OnceLock::new();
        FOUND.get_or_init(|| spelling::message(stringify!($message))).clone()
    }};
}

proto::with_operations!(implement);
