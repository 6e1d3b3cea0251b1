//! gRPC methods as tools.

use base64::prelude::{BASE64_STANDARD, Engine};
use doorward_catalog::{Descriptors, SourceKind};
use doorward_gates::{Lock, Manifest};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use prost_reflect::{DescriptorPool, DynamicMessage};
use protox::file::{ChainFileResolver, GoogleFileResolver, IncludeFileResolver};
use serde_json::{Value, json};

use crate::support::{BASE, Fixture, assert_has, call, definition, keys, parse};

const KINDS: &str = include_str!("kinds.proto");

fn protos(files: &[(&str, &str)]) -> Fixture {
    let roots = files.iter().map(|(name, _)| name.into()).collect();
    let kind = SourceKind::Grpc(Descriptors::Protos { files: roots, import_paths: Vec::new() });
    let fixture = Fixture::named(files[0].0, "").with(|spec| spec.kind = kind);
    files.iter().fold(fixture, |fixture, (name, text)| fixture.file(name, *text))
}

fn set(encoded: Vec<u8>) -> Fixture {
    Fixture::named("set.binpb", encoded).with(|spec| spec.kind = SourceKind::Grpc(Descriptors::Set))
}

fn kinds() -> Fixture {
    protos(&[("kinds.proto", KINDS)])
}

fn pool() -> DescriptorPool {
    let mut files = ChainFileResolver::new();
    files.add(IncludeFileResolver::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/catalog").into()));
    files.add(GoogleFileResolver::new());
    protox::Compiler::with_file_resolver(files).open_file("kinds.proto").unwrap().descriptor_pool()
}

/// What a server would read from a framed `Record`.
fn received(pool: &DescriptorPool, framed: &[u8]) -> Value {
    let message = DynamicMessage::decode(pool.get_message_by_name("test.v1.Record").unwrap(), &framed[5..]);
    parse(&serde_json::to_string(&message.unwrap()).unwrap())
}

#[test]
fn methods_become_tools_with_their_comments_and_hints() {
    let catalog = kinds().with(|spec| spec.reads = vec!["test.v1.Kinds/Find".into()]).build();
    let [put, ping, find] = catalog.tools() else { panic!("three tools") };
    assert_eq!([put.name(), ping.name(), find.name()], ["Kinds_Put", "Kinds_Ping", "Kinds_Find"]);
    assert_eq!([put.is_read_only(), ping.is_read_only(), find.is_read_only()], [false, true, true]);
    assert_eq!(definition(put)["annotations"]["idempotentHint"], true);
    assert_eq!(definition(put)["description"], "Stores a record.\nIt may be large.");
    assert!(keys(&definition(ping)["inputSchema"]["properties"]).is_empty());
    let request = call(find, json!({ "body": "a" })).unwrap();
    assert_eq!(request.url.as_str(), format!("{BASE}/test.v1.Kinds/Find"));
    assert_eq!(request.body.unwrap(), &b"\0\0\0\0\x03\x0a\x01a"[..]);
}

#[test]
fn schemas_follow_the_json_mapping() {
    let fields = kinds().schema()["properties"].take();
    for (types, names) in [
        ("string", "workspaceId big huge data colour at took mask maybe who"),
        ("object", "names linked free packed"),
        ("number", "ratio rough"),
        ("integer", "small"),
        ("array", "children"),
    ] {
        names.split(' ').for_each(|name| assert_eq!(fields[name]["type"], types, "{name}"));
    }
    assert_eq!(fields["workspaceId"]["description"], "Whose it is.");
    assert_eq!(fields["colour"]["enum"], json!(["COLOUR_UNSPECIFIED", "RED"]));
    assert_eq!(fields["colour"]["description"], "RED: Like a post box.");
    assert_eq!(fields["email"]["description"], "Give at most one of `email`, `phone`.");
    assert_eq!(fields["flag"], json!({ "type": "boolean" }));
    assert_eq!(fields["children"]["items"]["properties"]["big"]["type"], "string");
}

#[test]
fn every_kind_of_value_arrives_as_it_was_given() {
    let record = json!({
        "small": -2147483648, "big": "-9223372036854775808", "huge": "18446744073709551615", "ratio": 0.1,
        "rough": 1.5, "data": "+/8=", "colour": "RED", "names": { "-1": "a" }, "linked": { "k": { "small": 1 } },
        "children": [{ "children": [{ "children": [{ "phone": "" }] }] }], "email": "", "flag": false,
        "at": "2030-01-31T09:00:00.500Z", "took": "1.500s", "mask": "a.bC,d", "free": { "a": [1.5, null, "b"] },
        "anything": null, "maybe": "0", "who": "é",
        "packed": { "@type": "type.googleapis.com/test.v1.Record", "big": "5" },
    });
    assert_eq!(received(&pool(), &kinds().call(record.clone()).body.unwrap()), record);
}

#[test]
fn other_spellings_mean_the_same() {
    let (pool, catalog) = (pool(), kinds().build());
    for (given, meant) in [
        (r#"{"workspace_id":"w","owner":"o","at":null}"#, r#"{"workspaceId":"w","who":"o"}"#),
        (
            r#"{"big":9007199254740993,"small":"7","maybe":1e3}"#,
            r#"{"big":"9007199254740993","small":7,"maybe":"1000"}"#,
        ),
        (r#"{"colour":1,"data":"-_8","ratio":1.10}"#, r#"{"colour":"RED","data":"+/8=","ratio":1.1}"#),
        (r#"{"children":"[{\"owner\":\"o\",\"big\":null}]"}"#, r#"{"children":[{"who":"o"}]}"#),
        (r#"{"free":{"a":1.10},"anything":25e-1}"#, r#"{"free":{"a":1.1},"anything":2.5}"#),
    ] {
        assert_eq!(
            received(&pool, &call(&catalog.tools()[0], parse(given)).unwrap().body.unwrap()),
            parse(meant)
        );
    }
}

#[test]
fn any_64_bit_integer_keeps_its_digits() {
    let (pool, catalog) = (pool(), kinds().build());
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let check = |(big, huge): (i64, u64)| {
        let given = json!({ "maybe": big, "children": [{ "huge": huge | 1 }] });
        let sent = received(&pool, &call(&catalog.tools()[0], given).unwrap().body.unwrap());
        prop_assert_eq!(
            sent,
            json!({ "maybe": big.to_string(), "children": [{ "huge": (huge | 1).to_string() }] })
        );
        Ok(())
    };
    runner.run(&any::<(i64, u64)>(), check).unwrap();
}

#[test]
fn a_refusal_names_the_place_and_never_the_value() {
    let catalog = kinds().build();
    for (given, problem) in [
        (json!({ "small": 77777777777_i64 }), "`small` must be a whole number that fits 32 bits"),
        (json!({ "big": "77777777777777777777" }), "`big` must be a whole number that fits 64 bits"),
        (json!({ "huge": -777 }), "`huge`"),
        (json!({ "colour": 777 }), "`colour`"),
        (json!({ "rough": 7.77e77 }), "32-bit float"),
        (json!({ "children": [{}, { "at": "777" }] }), "`children[1].at` must be an RFC 3339 time"),
        (json!({ "linked": { "k": { "data": "777 !" } } }), "`linked.k.data` must be base64"),
        (json!({ "names": { "x777": "a" } }), "`names` has keys that must be a whole number"),
        (json!({ "children": [{ "email": "777", "phone": "777" }] }), "at most one of `email`, `phone`"),
        (json!({ "packed": { "@type": "type.googleapis.com/a777" } }), "`packed` must have an `@type`"),
        (json!({ "free": { "id": 9007199254747777_i64 } }), "pass it as a string"),
        (json!({ "workspace": "777" }), "did you mean `workspaceId`"),
    ] {
        let refusal = call(&catalog.tools()[0], given).unwrap_err();
        assert_has(&refusal, problem);
        assert!(!refusal.contains("777"), "{refusal}");
    }
}

#[test]
fn no_spelling_passes_a_binding_or_a_rule() {
    let bind = json!({ "workspaceId": "caller.workspace", "who": "caller.workspace", "maybe": 5 });
    for validation in ["strict", "off"] {
        let mut fixture = kinds().rules(json!({ "Kinds_Put": { "bind": bind, "validation": validation } }));
        let deny = "has(args.colour) && args.colour == 'RED' || has(args.big) && args.big == '5'";
        fixture.policy.rules = serde_json::from_value(json!([{ "tools": ["*Put"], "deny": deny }])).unwrap();
        let catalog = fixture.build();
        let sent = received(&pool(), &call(&catalog.tools()[0], json!({})).unwrap().body.unwrap());
        assert_eq!(sent, json!({ "workspaceId": "ours", "who": "ours", "maybe": "5" }));
        for given in [
            json!({ "workspace_id": "theirs" }),
            json!({ "owner": "theirs" }),
            json!({ "children": [{ "owner": "theirs" }] }),
            json!({ "colour": 1 }),
            json!({ "big": 5 }),
            json!({ "big": "+05" }),
        ] {
            assert!(call(&catalog.tools()[0], given.clone()).is_err(), "{validation}: {given}");
        }
    }
}

#[test]
fn files_may_import_each_other_and_only_what_can_be_called_is_served() {
    let v1 = "\u{feff}syntax = 'proto3';\r\npackage a.v1; message M {} service S { rpc Do(M) returns (M); }";
    let v2 = "syntax = 'proto3'; package a.v2; import 'a/v1/s.proto'; import 'health.proto';
        service S { rpc Do(a.v1.M) returns (a.v1.M); rpc Upload(stream a.v1.M) returns (a.v1.M); }";
    let health = "syntax = 'proto3'; package grpc.health.v1; message H {} service Health { rpc Check(H) returns (H); }";
    let fixture = protos(&[("p/a/v1/s.proto", v1), ("p/a/v2/s.proto", v2), ("p/health.proto", health)]);
    let catalog = fixture.try_build().unwrap();
    assert_eq!(Vec::from_iter(catalog.tools().iter().map(|tool| tool.name())), ["a_v1_S_Do", "a_v2_S_Do"]);
    assert_has(
        &fixture.skipped().concat(),
        "`S_Upload` (POST /a.v2.S/Upload): it takes a stream of requests",
    );
    assert_has(&protos(&[("p/a/v2/s.proto", v2)]).error(), "cannot find the import `a/v1/s.proto`");
    assert_has(
        &protos(&[("s.proto", "syntax = 'proto3';\nmessage M { Nope n = 1; }")]).error(),
        "s.proto:2:",
    );
}

#[test]
fn the_lock_follows_the_wire_format_and_not_where_descriptors_come_from() {
    let lock = Lock::of(&Manifest::new(&kinds().build(), 1, "test", None));
    let objections = |fixture: Fixture| {
        Vec::from_iter(fixture.build().tools().iter().map(|tool| lock.holds(tool) != Some(true)))
    };
    assert_eq!(objections(set(pool().encode_to_vec())), [false; 3]);
    let renumbered = KINDS.replace("small = 2", "small = 99");
    assert_eq!(objections(protos(&[("moved.proto", &renumbered)])), [true, false, true]);
}

/// From protoc: edition 2023's `message M { string a = 1; M b = 2; }`, with `a` required and `b` delimited.
const EDITION: &str = "ClwKB2UucHJvdG8iMQoBTRITCgFhGAEgASgJQgWqAQIIA1IBYRIXCgFiGAIgASgLMgIuTUIFqgECKAJSAWIyEQoBUx\
    IMCgJEbxICLk0aAi5NYghlZGl0aW9uc3DoBw==";

#[test]
fn an_edition_keeps_its_wire_format() {
    let fixture = set(BASE64_STANDARD.decode(EDITION).unwrap());
    let sent = fixture.call(json!({ "a": "x", "b": { "a": "y" } })).body.unwrap();
    assert_eq!(&sent[5..], b"\n\x01x\x13\n\x01y\x14");
    assert_has(&fixture.refusal(json!({})), "`a` is required");
}

#[test]
fn a_damaged_descriptor_set_is_an_error_or_tools_and_never_a_crash() {
    let sound = BASE64_STANDARD.decode(EDITION).unwrap();
    let is_refused = |index: &usize| {
        let mut damaged = sound.clone();
        damaged[*index] ^= 1;
        set(damaged).try_build().is_err()
    };
    assert!((0..sound.len()).filter(is_refused).count() > sound.len() / 2);
}
