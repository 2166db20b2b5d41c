//! Compiles the schema, and derives the table of operations from it.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;
use protox::prost_reflect::prost_types::{
    DescriptorProto, FileDescriptorSet, method_options::IdempotencyLevel::NoSideEffects,
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=blackboard");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut schema = protox::compile(["blackboard/v1/blackboard.proto"], ["."])?;
    fs::write(out.join("schema.bin"), schema.encode_to_vec())?;
    let operations = operations(&schema)?;
    fs::write(out.join("operations.rs"), table(&operations) + &shared_fields(&operations))?;

    // `Code::Stale` reads better than `Code::BlackboardStale`.
    let enums = schema.file.iter_mut().flat_map(|file| &mut file.enum_type);
    for value in enums.flat_map(|codes| &mut codes.value) {
        value.name = Some(value.name().trim_start_matches("BLACKBOARD_").to_owned());
    }

    let grpc = env::var_os("CARGO_FEATURE_GRPC").is_some();
    let serde = "#[derive(serde::Serialize, serde::Deserialize)]";
    tonic_prost_build::configure()
        .build_client(grpc)
        .build_server(false)
        .boxed(".blackboard.v1.Error.missed")
        // Every call in flight has room for the largest request and the largest answer.
        .boxed(".blackboard.v1.DeployRequest.manifest")
        .boxed(".blackboard.v1.CreateApplicationRequest.limits")
        .boxed(".blackboard.v1.SetLimitsRequest.limits")
        .boxed(".blackboard.v1.CaptureRequest.observation")
        .boxed(".blackboard.v1.GetApplicationResponse.manifest")
        .boxed(".blackboard.v1.IdentifyResponse.token")
        .boxed(".blackboard.v1.IdentifyResponse.member")
        .boxed(".blackboard.v1.Entry.provenance")
        .boxed(".blackboard.v1.Cursor.filter")
        .boxed(".blackboard.v1.Merge.plan")
        .boxed(".blackboard.v1.PlanMergeRequest.merge")
        .boxed(".blackboard.v1.GetCaseResponse.opening")
        .boxed(".blackboard.v1.GetCaseResponse.origin")
        .boxed(".blackboard.v1.ReadArtifactResponse.entry")
        .boxed(".blackboard.v1.WriteRequest.claim")
        .boxed(".blackboard.v1.WriteResponse.claim")
        .boxed(".blackboard.v1.WriteResponse.task")
        .boxed(".blackboard.v1.GetTaskResponse.task")
        .boxed(".blackboard.v1.GetFindingResponse.finding")
        .boxed(".blackboard.v1.GetMessageResponse.mail")
        .boxed(".blackboard.v1.BriefResponse.briefing")
        .boxed(".blackboard.v1.GetConnectionsResponse.item")
        .boxed(".blackboard.v1.GetActivityResponse.statistics")
        .boxed(".blackboard.v1.ListTasksRequest.query")
        .boxed(".blackboard.v1.ListFindingsRequest.query")
        .boxed(".blackboard.v1.Entry.body.task")
        .boxed(".blackboard.v1.Entry.body.plan")
        .boxed(".blackboard.v1.Entry.body.finding")
        .boxed(".blackboard.v1.Change.intent.create_task")
        .boxed(".blackboard.v1.Change.intent.add_finding")
        .type_attribute(".blackboard.v1.Cursor", serde)
        .type_attribute(".blackboard.v1.Filter", serde)
        .field_attribute(
            ".blackboard.v1.Cursor.filter",
            "#[serde(skip_serializing_if = \"Option::is_none\")]",
        )
        .enum_attribute(".blackboard.v1.Filter.only", "#[serde(rename_all = \"snake_case\")]")
        .enum_attribute(".blackboard.v1.Cursor.scope", "#[serde(rename_all = \"snake_case\")]")
        .compile_fds(schema)?;
    Ok(())
}

/// A field of `Request`, together with the RPC that takes the same message.
struct Operation<'a> {
    name: &'a str,
    variant: &'a str,
    request: &'a DescriptorProto,
    writes: bool,
}

fn operations(schema: &FileDescriptorSet) -> Result<Vec<Operation<'_>>, Box<dyn Error>> {
    let message = |name: &str| {
        let mut messages = schema.file.iter().flat_map(|file| &file.message_type);
        messages.find(|it| it.name() == name).ok_or(format!("no message {name}"))
    };
    let service = schema.file.iter().flat_map(|file| &file.service).next().ok_or("no service")?;
    let mut operations = Vec::new();
    for field in &message("Request")?.field {
        let method = (service.method.iter())
            .find(|method| method.input_type() == field.type_name())
            .ok_or_else(|| format!("no RPC takes {}", field.type_name()))?;
        operations.push(Operation {
            name: field.name(),
            variant: method.name(),
            request: message(&format!("{}Request", method.name()))?,
            writes: method.options.as_ref().is_none_or(|o| o.idempotency_level() != NoSideEffects),
        });
    }
    Ok(operations)
}

fn table(operations: &[Operation]) -> String {
    let row = |Operation { name, variant, writes, .. }: &Operation| {
        format!("{name} {variant} {variant}Request {variant}Response {writes};")
    };
    let rows: String = operations.iter().map(row).collect();
    let pattern = |writes| {
        let chosen = operations.iter().filter(|it| it.writes == writes);
        Vec::from_iter(chosen.map(|it| format!("$crate::Operation::{}(_)", it.variant))).join("|")
    };
    let (reads, writes) = (pattern(false), pattern(true));
    format!(
        "/// A pattern for each operation that only reads.
        #[macro_export]
        macro_rules! any_read {{ () => {{ {reads} }}; }}
        /// A pattern for each operation that goes through the log.
        #[macro_export]
        macro_rules! any_write {{ () => {{ {writes} }}; }}
        /// Calls a macro with one row an operation: `name Variant Request Response writes;`.
        #[macro_export]
        macro_rules! with_operations {{ ($callback:ident) => {{ $callback! {{ {rows} }} }}; }}"
    )
}

/// Accessors for the fields that mean the same in every request that has them.
fn shared_fields(operations: &[Operation]) -> String {
    let accessor = |(field, function, borrow, result): (&str, &str, &str, &str)| {
        let has_it = |it: &&Operation| {
            it.request.field.iter().any(|it| it.name() == field && it.oneof_index.is_none())
        };
        let arm =
            |it: &Operation| format!("Self::{}(it) => Some({borrow} it.{field}),", it.variant);
        let arms: String = operations.iter().filter(has_it).map(arm).collect();
        format!(
            "/// The request's `{field}`, if it has that field.
            pub fn {function}({borrow} self) -> Option<{borrow} {result}> {{
                match self {{ {arms} _ => None }}
            }}"
        )
    };
    let texts = ["operation_id", "tenant", "application", "case_id"].map(|it| (it, it, "&", "str"));
    let conversation =
        [("conversation", "&"), ("conversation_mut", "&mut")].map(|(function, borrow)| {
            ("conversation", function, borrow, "Option<crate::Conversation>")
        });
    let waits = [("wait_ms", "&"), ("wait_ms_mut", "&mut")]
        .map(|(function, borrow)| ("wait_ms", function, borrow, "u32"));
    let accessors: String =
        texts.into_iter().chain(conversation).chain(waits).map(accessor).collect();
    format!("impl Operation {{ {accessors} }}")
}
