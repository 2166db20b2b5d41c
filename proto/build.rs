//! Compiles the schema, and derives the table of operations from it.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

use prost::Message;
use protox::prost_reflect::prost_types::{
    FileDescriptorSet, method_options::IdempotencyLevel::NoSideEffects,
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=blackboard");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut schema = protox::compile(["blackboard/v1/blackboard.proto"], ["."])?;
    fs::write(out.join("schema.bin"), schema.encode_to_vec())?;
    fs::write(out.join("operations.rs"), operation_table(&schema)?)?;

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
        .type_attribute(".blackboard.v1.Cursor", serde)
        .enum_attribute(".blackboard.v1.Cursor.scope", "#[serde(rename_all = \"snake_case\")]")
        .compile_fds(schema)?;
    Ok(())
}

/// An operation is a field of `Request` together with the RPC that takes the same message.
fn operation_table(schema: &FileDescriptorSet) -> Result<String, Box<dyn Error>> {
    let file = schema.file.iter().find(|file| !file.service.is_empty()).ok_or("no service")?;
    let request = file.message_type.iter().find(|m| m.name() == "Request").ok_or("no Request")?;
    let mut rows = String::new();
    for field in &request.field {
        let method = (file.service[0].method.iter())
            .find(|method| method.input_type() == field.type_name())
            .ok_or_else(|| format!("no RPC takes {}", field.type_name()))?;
        let writes = method.options.as_ref().is_none_or(|o| o.idempotency_level() != NoSideEffects);
        let (name, variant) = (field.name(), method.name());
        writeln!(rows, "{name} {variant} {variant}Request {variant}Response {writes};")?;
    }
    Ok(format!(
        "/// Calls a macro with one row an operation: `name Variant Request Response writes;`.
        #[macro_export]
        macro_rules! with_operations {{ ($callback:ident) => {{ $callback! {{ {rows} }} }}; }}"
    ))
}
