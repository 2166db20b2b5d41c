//! Compiles the peer protocol and the public service, and lets the programs find a shared RocksDB.

use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    tonic_prost_build::configure()
        .extern_path(".blackboard.v1", "::blackboard_proto")
        .bytes(".blackboard.peer")
        .compile_fds(protox::compile(["peer.proto"], ["proto", "../proto"])?)?;

    println!("cargo::rerun-if-changed=../proto/blackboard");
    tonic_prost_build::configure()
        .build_client(false)
        .extern_path(".blackboard.v1", "::blackboard_proto")
        .codec_path("crate::grpc::codec::Codec")
        .compile_fds(protox::compile(["blackboard/v1/blackboard.proto"], ["../proto"])?)?;

    println!("cargo::rerun-if-env-changed=ROCKSDB_LIB_DIR");
    println!("cargo::rerun-if-env-changed=ROCKSDB_STATIC");
    if let (Ok(folder), None) = (env::var("ROCKSDB_LIB_DIR"), env::var_os("ROCKSDB_STATIC")) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
    Ok(())
}
