//! What the contracts say about their own methods.

use std::{collections::BTreeMap, sync::LazyLock};

use prost::Message;
use prost_types::{FileDescriptorSet, method_options::IdempotencyLevel};

/// Every contract and what it imports, as an encoded `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[derive(Clone, Copy, Debug, Default)]
pub struct Method {
    /// Whether it declares an `idempotency_level`, so that sending it twice does no harm.
    pub is_repeatable: bool,
    pub streams_replies: bool,
}

/// The request message of one RPC. The build script implements it from the `.proto` files.
pub trait RpcRequest {
    /// True unless the RPC declares `idempotency_level = NO_SIDE_EFFECTS`.
    const CHANGES_STATE: bool;
}

include!(concat!(env!("OUT_DIR"), "/rpc_requests.rs"));

/// By full name, such as `doorward.tools.v1.ToolService/CallTool`.
pub static METHODS: LazyLock<BTreeMap<String, Method>> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build script encoded these").file;
    let mut methods = BTreeMap::new();
    for (file, service) in files.iter().flat_map(|file| file.service.iter().map(move |it| (file, it))) {
        for method in &service.method {
            let level = method.options.as_ref().map(|options| options.idempotency_level());
            methods.insert(
                format!("{}.{}/{}", file.package(), service.name(), method.name()),
                Method {
                    is_repeatable: level.is_some_and(|level| level != IdempotencyLevel::IdempotencyUnknown),
                    streams_replies: method.server_streaming(),
                },
            );
        }
    }
    methods
});

/// The full name of the method that a request is for.
pub fn method_name<B>(request: &http::Request<B>) -> &str {
    let path = request.uri().path();
    path.strip_prefix('/').unwrap_or(path)
}
