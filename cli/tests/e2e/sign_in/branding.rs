//! Languages, and the operator's name, logo, colour and words.

use std::collections::BTreeMap;

use doorward_proto::{audit::v1::Outcome, tokens::v1::SignInError, tools::v1::ApprovalState};

use super::{refusal, serve};
use crate::harness::{Browser, Site, attribute};

const EDGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../edge");

/// Each line's id, with the values that it names.
fn pack(language: &str) -> BTreeMap<String, Vec<String>> {
    let read = |dir| std::fs::read_to_string(format!("{EDGE}/{dir}/{language}.ftl")).unwrap();
    let source = read("locales") + &read("locales/admin");
    let lines =
        source.lines().filter(|line| !line.starts_with(['#', ' '])).filter_map(|line| line.split_once(" ="));
    let values = |text: &str| {
        let mut names: Vec<_> =
            text.split('$').skip(1).map(|rest| rest.split(' ').next().unwrap().into()).collect();
        names.sort();
        names
    };
    lines.map(|(id, text)| (id.to_owned(), values(text))).collect()
}

#[test]
fn the_shipped_packs_have_every_line_that_a_page_uses() {
    let english = pack("en");
    assert_eq!(english, pack("pt-BR"));

    let errors = (1..).map_while(|number| SignInError::try_from(number).ok());
    let mut used: Vec<_> = errors.map(|error| format!("problem-{error}").replace('_', "-")).collect();
    let outcomes = (1..).map_while(|number| Outcome::try_from(number).ok());
    used.extend(outcomes.map(|outcome| format!("outcome-{outcome}")));
    let states = (1..).map_while(|number| ApprovalState::try_from(number).ok());
    used.extend(states.flat_map(|state| [format!("approval-{state}"), format!("approval-{state}-lead")]));
    for dir in ["templates", "templates/admin", "src/pages", "src/pages/admin"] {
        for file in std::fs::read_dir(format!("{EDGE}/{dir}")).unwrap() {
            let source = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            for (start, prefix) in [
                (".say(\"", ""),
                (".say_with(\"", ""),
                (".words(\"", "connect-"),
                (" \"problem-", "problem-"),
                ("\"admin-", "admin-"),
            ] {
                let ids = source.split(start).skip(1).map(|rest| rest.split('"').next().unwrap());
                used.extend(ids.filter(|id| !id.contains('{')).map(|id| format!("{prefix}{id}")));
            }
        }
    }
    assert!(used.len() > 50);
    for id in used {
        assert!(english.contains_key(&id), "{id}");
        assert!(!id.starts_with("problem-") || english.contains_key(&format!("{id}-title")), "{id}");
    }
}

#[tokio::test]
async fn the_browsers_languages_choose_the_pack() {
    let site = Site::new();
    let server = serve(&site, "").await;
    for (accepted, language, word) in [
        ("pt-BR,pt;q=0.9,en;q=0.8", "pt-BR", "Senha"),
        ("pt-PT", "pt-BR", "Senha"),
        ("fr, en;q=0.2, PT;q=0.5", "pt-BR", "Senha"),
        ("en-GB, pt-BR;q=0.9", "en", "Password"),
        ("pt;q=0", "en", "Password"),
        ("*, ;;q=, pt;q=x, de;q=NaN", "en", "Password"),
    ] {
        let page = Browser::new(&server).with("accept-language", accepted).get("/sign-in").await;
        assert_eq!(attribute(&page.html, "lang"), language, "{accepted}");
        page.assert(200, word);
    }
}

#[tokio::test]
async fn the_name_logo_colour_and_words_are_the_operators() {
    let site = Site::new();
    site.write("de.ftl", "\u{feff}sign-in-title = Anmelden bei { $product }\r\n");
    site.write("Logo.SVG", "<svg/>");
    let branding = "[branding]\nname = 'A <b> & B'\nlogo = 'Logo.SVG'\ncolor = '#FC0'\nlanguage = 'de'\n\
                    packs = { de = 'de.ftl' }\nwords.en.email = 'Work email'";
    let server = serve(&site, branding).await;

    let mut browser = Browser::new(&server);
    let page = browser.get("/sign-in").await;
    page.assert(200, "<h1>Anmelden bei A &#60;b&#62; &#38; B</h1>");
    page.assert(200, "Password");
    browser.get(attribute(&page.html, "href")).await.assert(200, "--accent: #ffcc00; --on-accent: #000;");
    let logo = browser.get(attribute(&page.html, "src")).await;
    assert_eq!((logo.html.as_str(), logo.header("content-type")), ("<svg/>", "image/svg+xml"));
    browser.with("accept-language", "en").get("/sign-in").await.assert(200, "Work email");
}

#[tokio::test]
async fn mistakes_in_the_branding_are_named() {
    let site = Site::new();
    site.write("de.ftl", "email = E-Mail\npassword = { $open\n");
    for (line, expected) in [
        ("color = 'red; x'", "expected a colour"),
        ("logo = 'missing.png'", "branding.logo: cannot read"),
        ("language = 'fr'", "no pack for fr"),
        ("packs.de = 'de.ftl'", "branding.packs.de: line "),
        ("words.en.emial = 'Email'", "no page has a line called `emial`"),
    ] {
        let said = refusal(&site, &format!("[branding]\n{line}")).await;
        assert!(said.contains(expected), "{said}");
    }
}
