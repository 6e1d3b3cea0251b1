//! Generates the Rust code for every contract, with no need for `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;
use prost_types::{FileDescriptorSet, method_options::IdempotencyLevel};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=doorward");
    let files = glob::glob("doorward/**/*.proto")?.collect::<Result<Vec<_>, _>>()?;
    let descriptors = protox::compile(files, ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    fs::write(out.join("rpc_requests.rs"), rpc_requests(&descriptors))?;
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        // The generated constructor would tie clients to tonic's own transport; ours is `Channel`.
        .build_transport(false)
        .compile_fds(descriptors)?;
    Ok(())
}

/// Implements `RpcRequest` for each RPC's request. `buf lint` sees to it that no two RPCs share one.
fn rpc_requests(descriptors: &FileDescriptorSet) -> String {
    let methods = descriptors.file.iter().flat_map(|file| &file.service).flat_map(|service| &service.method);
    let implementations = methods.map(|method| {
        let request = method.input_type().replacen(".doorward", "crate", 1).replace('.', "::");
        let level = method.options.as_ref().map(|options| options.idempotency_level());
        let changes_state = level != Some(IdempotencyLevel::NoSideEffects);
        format!("impl RpcRequest for {request} {{ const CHANGES_STATE: bool = {changes_state}; }}\n")
    });
    implementations.collect()
}
