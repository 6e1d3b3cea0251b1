//! Generates the Rust code for every contract, with no need for `protoc`.

use std::{env, error::Error, fs, path::Path};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=doorward");
    let files = glob::glob("doorward/**/*.proto")?.collect::<Result<Vec<_>, _>>()?;
    let descriptors = protox::compile(files, ["."])?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        // The generated constructor would tie clients to tonic's own transport; ours is `Channel`.
        .build_transport(false)
        .compile_fds(descriptors)?;
    Ok(())
}
