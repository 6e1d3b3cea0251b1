//! The pure parts on which the authorization server stands.

use doorward_protocol::{Site, oauth::Form};
use doorward_support::{Keyring, address::is_public};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn special_addresses_are_not_public_however_they_are_written() {
    let special = "0.0.0.0 10.1.2.3 100.127.0.1 127.9.9.9 169.254.1.1 172.31.255.255 192.168.0.1 198.19.0.1 224.0.0.1 \
                   255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 \
                   2001:db8::1 2002:a00:1:: fd00::1 fe80::1 ff02::1";
    let public =
        "100.128.0.1 172.32.0.1 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2001:200::1 2600::1";
    for (addresses, expected) in [(special, false), (public, true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_resource_is_known_by_any_spelling_of_its_url_and_by_no_other() {
    let resources = vec!["/mcp".to_owned(), "/mcp/billing".to_owned()];
    let site =
        Site::new(&"https://app.example.com/door".parse().unwrap(), &[], resources, Vec::new()).unwrap();
    for (identifier, resource) in [
        ("HTTPS://APP.example.com:443/door/mcp/?a=1", Some("/mcp")),
        ("https://app.example.com/door", Some("/mcp")),
        ("https://app.example.com/door/mcp/billing", Some("/mcp/billing")),
        ("https://app.example.com/door/mcp/other", None),
        ("https://app.example.com/door/mcp#part", None),
        ("https://app.example.com/doorway/mcp", None),
        ("https://app.example.com/mcp", None),
        ("http://app.example.com/door/mcp", None),
    ] {
        assert_eq!(site.resource(identifier), resource, "{identifier}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_seal_opens_only_unaltered_in_its_context_with_its_key(plain: Vec<u8>, at: prop::sample::Index, flip in 1..=255u8) {
        let (old, new) = ("old".into(), "new".into());
        let mut sealed = Keyring::new(&old, &[]).seal("here", &plain);
        let rotated = Keyring::new(&new, &[old]);
        prop_assert_eq!(rotated.open("here", &sealed), Some(plain));
        prop_assert_eq!(rotated.open("there", &sealed), None);
        prop_assert_eq!(Keyring::new(&new, &[]).open("here", &sealed), None);
        prop_assert_eq!(rotated.open("here", &sealed[..at.index(sealed.len())]), None);
        *at.get_mut(&mut sealed) ^= flip;
        prop_assert_eq!(rotated.open("here", &sealed), None);
    }

    #[test]
    fn a_parameter_may_be_empty_or_repeated_but_not_ambiguous(value in ".+", other in ".+") {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let form = form.extend_pairs([("a", ""), ("a", &value), ("a", &value), ("b", &value), ("b", &other)]).finish();
        let form = Form::parse(form.as_bytes());
        prop_assert_eq!(form.get("a").unwrap(), Some(value.as_str()));
        prop_assert_eq!(form.get("b").is_ok(), value == other);
    }
}
