use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, jwk::JwkSet};
use serde_json::{Value, json};

use super::deployment::*;
use crate::harness::{Client, Site, eventually};

const JWKS: &str = "/.well-known/jwks.json";

/// As an API would.
async fn verify(oauth: &Endpoints, tokens: &Reply) -> String {
    let keys: JwkSet = serde_json::from_value(oauth.get(JWKS).await.body).unwrap();
    let kid = jwt_part(tokens, 0)["kid"].as_str().unwrap().to_owned();
    let key = DecodingKey::from_jwk(keys.find(&kid).expect("the key is published")).unwrap();
    let mut validation = Validation::new(Algorithm::ES256);
    validation.validate_aud = false;
    jsonwebtoken::decode::<Value>(tokens.text("access_token"), &key, &validation).unwrap();
    kid
}

fn bearing(token: &str) -> Reply {
    Reply { status: 200, headers: Default::default(), body: json!({"access_token": token}) }
}

on_each_database!(no_request_fails_on_any_replica_while_the_key_rotates);
async fn no_request_fails_on_any_replica_while_the_key_rotates(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let (site, oauth) = (&deployment.site, &deployment.oauth);
    let (_server, replica) = deployment.replica("").await;
    let (client, oldest) = deployment.connect().await;
    let old = verify(oauth, &oldest).await;
    let mut tokens = oldest.clone();
    let traffic = eventually("the new key signs", async || {
        tokens = oauth.refresh(&client, &tokens, &[]).await;
        assert!(replica.works(&tokens).await);
        Some(verify(&replica, &tokens).await).filter(|kid| *kid != old)
    });
    let (new, printed) = tokio::join!(traffic, site.ok(&["key", "rotate"]));
    assert_eq!(printed.trim(), new);
    assert!(replica.works(&oldest).await && verify(&replica, &oldest).await == old);
    let listed = site.list(&["key", "list"]).await;
    assert_eq!(listed.iter().map(|key| &key["status"]).collect::<Vec<_>>(), ["active", "retiring"]);
    assert!(deployment.event("key.rotated").await.contains(&new));

    site.ok(&["key", "rotate", "--revoke-previous"]).await;
    replica.refusal(&oldest).await;
    assert!(replica.works(&oauth.refresh(&client, &tokens, &[]).await).await);
}

#[tokio::test]
async fn the_secret_can_rotate_and_without_it_nothing_is_minted() {
    let secrets = |key: &str, previous: &str| format!("[secrets]\nkey = '{}'\n{previous}", key.repeat(32));
    let deployment = Deployment::start(Site::new(), &secrets("a", "")).await;
    let (client, tokens) = deployment.connect().await;
    let personal = deployment.site.token(EDITOR, "mcp:read").await;

    let (_server, lost) = deployment.replica(&secrets("b", "")).await;
    assert_eq!(lost.get(JWKS).await.status, 503);
    assert_eq!(lost.refusal(&tokens).await["action"], "contact_operator");
    let refused = lost.refresh(&client, &tokens, &[]).await;
    assert_eq!((refused.status, refused.text("action")), (503, "contact_operator"));
    assert_eq!(deployment.site.list(&["key", "list"]).await[0]["status"], "unreadable");

    let (server, both) =
        deployment.replica(&secrets("b", &format!("previous_keys = ['{}']", "a".repeat(32)))).await;
    assert!(both.works(&tokens).await);
    assert!(!Client::new(&server.url, &personal).tool_names().await.is_empty());

    let (_server, moved) = deployment.replica(&secrets("b", "")).await;
    assert!(moved.works(&tokens).await && moved.works(&moved.refresh(&client, &tokens, &[]).await).await);

    let (_server, anew) = deployment.replica(&secrets("c", "")).await;
    deployment.site.ok(&["key", "rotate"]).await;
    assert!(anew.works(&anew.refresh(&client, &tokens, &[]).await).await);
}

#[tokio::test]
async fn a_supplied_key_signs_and_only_an_access_token_for_this_endpoint_is_accepted() {
    let generate = || rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_pem();
    let (pem, other) = (generate(), generate());
    let site = Site::new();
    site.write("key.pem", format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    site.write("next.pem", &other);
    let deployment = Deployment::start(site, "[oauth]\nsigning_key = { file = 'key.pem' }").await;
    let oauth = &deployment.oauth;
    let (_, tokens) = deployment.connect().await;
    let kid = verify(oauth, &tokens).await;
    assert!(deployment.site.fails(1, &["key", "rotate"]).await.contains("oauth.signing_key"));

    let sign = |pem: &str, kind: &str, name: &str, value: &str| {
        let mut claims = jwt_part(&tokens, 1);
        claims[name] = value.into();
        let header =
            Header { typ: Some(kind.into()), kid: Some(kid.clone()), ..Header::new(Algorithm::ES256) };
        bearing(
            &jsonwebtoken::encode(&header, &claims, &EncodingKey::from_ec_pem(pem.as_bytes()).unwrap())
                .unwrap(),
        )
    };
    assert!(oauth.works(&sign(&pem, "at+jwt", "more", "")).await);
    let unsigned =
        BASE64_URL_SAFE_NO_PAD.encode(json!({"alg": "none", "typ": "at+jwt", "kid": kid}).to_string());
    // This replica remembers having issued the token, which must not vouch for any part of it alone.
    let (signed, signature) = tokens.text("access_token").rsplit_once('.').unwrap();
    let another = sign(&pem, "at+jwt", "more", "");
    let (another_signed, another_signature) = another.text("access_token").rsplit_once('.').unwrap();
    for forged in [
        bearing(&format!("{signed}.{another_signature}")),
        bearing(&format!("{another_signed}.{signature}")),
        sign(&other, "at+jwt", "more", ""),
        sign(&pem, "JWT", "more", ""),
        sign(&pem, "at+jwt", "aud", &format!("{}/other", deployment.server.url)),
        sign(&pem, "at+jwt", "iss", "https://elsewhere.example.com"),
        bearing(&format!("{unsigned}.{}.", tokens.text("access_token").split('.').nth(1).unwrap())),
    ] {
        assert_eq!(oauth.list_tools(&forged).await.status, 401, "{forged:?}");
    }

    let next = "[oauth]\nsigning_key = { file = 'next.pem' }\nprevious_signing_keys = [{ file = 'key.pem' }]";
    let (_server, replica) = deployment.replica(next).await;
    assert!(replica.works(&tokens).await && verify(&replica, &tokens).await == kid);
}
