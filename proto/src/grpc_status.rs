//! An [`Error`] as a gRPC status and back, in the standard `google.rpc.Status` details.

use prost::Message;
use tonic::{Code as GrpcCode, Status};

use crate::{Code, Error};

const TYPE_URL: &str = "type.googleapis.com/blackboard.v1.Error";

/// Details travel in base64 among the trailers, of which gRPC libraries accept 8 KiB.
const MISSED_BYTES: usize = 4096;
/// Less, since the message names a path too, and travels three times.
const CONFLICT_BYTES: usize = 2048;

#[derive(Message)]
struct Details {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

#[derive(Message)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

impl From<Error> for Status {
    fn from(mut error: Error) -> Self {
        if let Some(missed) = &mut error.missed {
            let mut bytes = 0;
            let first_left_out = missed.entries.iter().position(|entry| {
                bytes += entry.encoded_len();
                bytes > MISSED_BYTES
            });
            if let Some(index) = first_left_out {
                missed.next_after_revision = Some(missed.entries[index].revision - 1);
                missed.entries.truncate(index);
            }
        }
        let mut bytes = 0;
        error.conflicts.retain(|it| {
            bytes += it.encoded_len();
            bytes <= CONFLICT_BYTES
        });
        let code = grpc_code(error.code());
        let details = Details {
            code: code.into(),
            message: error.to_string(),
            details: vec![Any { type_url: TYPE_URL.into(), value: error.encode_to_vec() }],
        };
        Status::with_details(code, &details.message, details.encode_to_vec().into())
    }
}

impl Error {
    /// The error that a node put in `status`. A failure of the transport has none.
    pub fn from_status(status: &Status) -> Option<Self> {
        let details = Details::decode(status.details()).ok()?.details;
        Self::decode(&*details.into_iter().find(|any| any.type_url == TYPE_URL)?.value).ok()
    }
}

fn grpc_code(code: Code) -> GrpcCode {
    match code {
        Code::Stale | Code::ClaimLost => GrpcCode::Aborted,
        Code::OperationConflict | Code::Conflict => GrpcCode::AlreadyExists,
        Code::Unauthenticated => GrpcCode::Unauthenticated,
        Code::Denied => GrpcCode::PermissionDenied,
        Code::CaseFull | Code::Expired | Code::HistoryChanged | Code::BindingStale => {
            GrpcCode::FailedPrecondition
        }
        Code::TooLarge | Code::Invalid => GrpcCode::InvalidArgument,
        Code::NotFound | Code::EvidenceUnknown => GrpcCode::NotFound,
        Code::Overloaded => GrpcCode::ResourceExhausted,
        Code::Unavailable => GrpcCode::Unavailable,
        Code::OutcomeUnknown | Code::Unspecified => GrpcCode::Unknown,
    }
}
