use doorward_catalog::Tool;
use doorward_fuzz::{Case, Tally, cases};
use serde_json::{Value, json};

use crate::strict;
use crate::support::{BASE, Fixture, call, definition};

const DOCUMENTS: [&str; 2] = [include_str!("openapi.yaml"), include_str!("swagger.yaml")];

fn arguments() -> Value {
    json!({
        "id": "a", "style": [1, 2], "filter": { "a": "b" }, "tags": [1], "X-Note": { "a": 1 }, "theme": "dark",
        "secret": "s", "next": { "next": null, "size": 1 }, "size": 1.5, "pair": [1, 2], "either": { "a": [1] },
        "file": "data:image/png;name=a.png;base64,AA==", "thing": { "size": 1 },
    })
}

fn fixture(document: impl Into<Vec<u8>>) -> Fixture {
    Fixture::named("api.yaml", document).with(|spec| spec.policy.output_schema = true)
}

/// Whether a call with mutated arguments makes a request.
fn is_called(case: &mut Case, tool: &Tool) -> bool {
    let (schema, mut arguments) = (definition(tool)["inputSchema"].take(), arguments());
    arguments.as_object_mut().unwrap().retain(|name, _| schema["properties"].get(name).is_some());
    let arguments = Some(case.json(&arguments)).filter(Value::is_object).unwrap_or(arguments);
    case.note((tool.name(), arguments.to_string()));
    match call(tool, arguments) {
        Ok(request) => {
            assert_eq!(request.url.origin().ascii_serialization(), BASE);
            assert!(
                request.url.fragment().is_none() && !request.headers.contains_key("authorization"),
                "{request:?}"
            );
            true
        }
        Err(refusal) => {
            assert!(!refusal.contains("unusable") && refusal.len() < 16 << 10, "{refusal}");
            false
        }
    }
}

#[test]
fn any_document_gives_a_named_fault_or_tools_that_strict_clients_accept() {
    let parsed = DOCUMENTS.map(|yaml| serde_saphyr::from_str::<Value>(yaml).unwrap());
    let mut tally = Tally::default();
    for mut case in cases(400) {
        let document = if case.one_in(4) {
            let yaml = case.pick(&DOCUMENTS);
            case.bytes(yaml.as_bytes())
        } else {
            let mut document = case.pick(&parsed).clone();
            if let Some(version) = document.get_mut("openapi") {
                *version = (*case.pick(&["3.0.3", "3.1.0", "3.2.0"])).into();
            }
            case.json(&document).to_string().into()
        };
        case.note(String::from_utf8_lossy(&document));
        let built = fixture(document).try_build();
        tally.count(built.as_ref().is_ok_and(|catalog| catalog.skipped().is_empty()));
        match built {
            Ok(catalog) => catalog.tools().iter().for_each(|tool| {
                strict::check_tool(tool);
                let output = definition(tool)["outputSchema"].take();
                assert!(output.is_null() || jsonschema::draft202012::meta::is_valid(&output), "{output}");
                is_called(&mut case, tool);
            }),
            Err(fault) => assert!(fault.to_string().contains("api"), "{fault}"),
        }
    }
    tally.assert_mixed();
}

#[test]
fn any_arguments_give_a_short_refusal_or_a_request_to_the_api() {
    let catalogs = DOCUMENTS.map(|document| fixture(document).build());
    let tools: Vec<_> = catalogs.iter().flat_map(|catalog| catalog.tools()).collect();
    let mut tally = Tally::default();
    for mut case in cases(2000) {
        let tool = case.pick(&tools);
        tally.count(is_called(&mut case, tool));
    }
    tally.assert_mixed();
}
