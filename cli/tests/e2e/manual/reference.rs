//! Writes the configuration's JSON Schema as a page of the manual, with a section for each table.

use serde_json::{Map, Value};

use super::{REGENERATE, anchor};

const OPENING: &str = "# Configuration reference

Every key of `doorward.toml`. [Configuration](configuration.md) says how the file is read, and how secrets and
durations are written. The same facts are in the [JSON Schema](doorward.schema.json).
";

type Keys = Map<String, Value>;

struct Page<'a> {
    root: &'a Value,
    /// Each table so far, with its heading. One that recurs is linked to.
    tables: Vec<(Keys, String)>,
    sections: Vec<String>,
}

pub fn page(root: &Value) -> String {
    let mut page = Page { root, tables: Vec::new(), sections: Vec::new() };
    page.table(root, "", "Top level".to_owned(), "");
    let sections = page.sections.join("\n");
    format!("<!-- Made from the types' doc comments by `{REGENERATE}`. -->\n\n{OPENING}\n{sections}")
}

impl Page<'_> {
    /// Adds the section for a table, and those for the tables in it. Returns a link to it.
    fn table(&mut self, schema: &Value, path: &str, heading: String, about: &str) -> String {
        let keys = keys_of(schema);
        if let Some((_, heading)) = self.tables.iter().find(|(known, _)| *known == keys) {
            return format!("[table](#{})", anchor(heading));
        }
        self.tables.push((keys.clone(), heading.clone()));
        let place = self.open(path, &heading, about);
        let mut rows = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n".to_owned();
        for (key, own) in &keys {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let about = description(own);
            assert!(!about.is_empty(), "{path} needs a doc comment");
            let is_required = list(&schema["required"]).iter().any(|name| name == key);
            let default = match &own["default"] {
                _ if is_required => "required".to_owned(),
                Value::Null => String::new(),
                Value::Array(items) if items.is_empty() => String::new(),
                value => format!("`{}`", value.to_string().replace("\",\"", "\", \"")),
            };
            let meaning = format!("{about}{}", self.choices_explained(own)).replace('|', "\\|");
            rows += &format!("| `{key}` | {} | {default} | {meaning} |\n", self.value(own, &path, false));
        }
        self.sections[place] += &rows;
        format!("[table](#{})", anchor(&heading))
    }

    /// A table whose `kind` decides its other keys.
    fn kinds(&mut self, kinds: &[Value], path: &str) -> String {
        let heading = format!("`[{path}]`");
        let place = self.open(path, &heading, "");
        let mut rows = "| `kind` | Other keys | Meaning |\n|---|---|---|\n".to_owned();
        for schema in kinds {
            let kind = &schema["properties"]["kind"]["const"];
            let keys = if keys_of(schema).is_empty() {
                "none".to_owned()
            } else {
                self.table(schema, path, format!("`[{path}]` with `kind = {kind}`"), "")
            };
            rows += &format!("| `{kind}` | {keys} | {} |\n", description(schema));
        }
        self.sections[place] += &rows;
        format!("[table](#{})", anchor(&heading))
    }

    /// Starts a section now, so that it comes before those of the tables in it.
    fn open(&mut self, path: &str, heading: &str, about: &str) -> usize {
        let level = if path.replace(".NAME", "").contains('.') { "###" } else { "##" };
        let about = if about.is_empty() { String::new() } else { format!("{about}\n\n") };
        self.sections.push(format!("{level} {heading}\n\n{about}"));
        self.sections.len() - 1
    }

    /// What may be written at `path`, in words.
    fn value(&mut self, schema: &Value, path: &str, is_item: bool) -> String {
        let schema = resolve(self.root, schema);
        let choices = list(&schema["oneOf"]);
        let words = choices.iter().map(|it| &it["const"]).chain(list(&schema["enum"]));
        let words = Vec::from_iter(words.map(|word| format!("`{word}`")));
        if let Some(title) = schema["title"].as_str() {
            title.to_owned()
        } else if choices.iter().any(|it| it["type"] == "object") {
            self.kinds(choices, path)
        } else if !words.is_empty() {
            words.join(", ")
        } else if schema["properties"].is_object() {
            let heading = if is_item { format!("`[[{path}]]`") } else { format!("`[{path}]`") };
            if schema["type"] == "object" {
                self.table(schema, path, heading, "")
            } else {
                format!("text or {}", self.table(schema, path, heading, &description(schema)))
            }
        } else if schema["additionalProperties"].is_object() {
            format!("{} by name", self.value(&schema["additionalProperties"], &format!("{path}.NAME"), false))
        } else {
            match schema["type"].as_str() {
                Some("array") => format!("list of {}", self.value(&schema["items"], path, true)),
                Some("string") if schema["format"] == "uri" => "URL".to_owned(),
                Some("string") => "text".to_owned(),
                Some("object") => "table".to_owned(),
                Some(name) => name.to_owned(),
                None => panic!("the type of {path} needs a `title`"),
            }
        }
    }

    fn choices_explained(&self, schema: &Value) -> String {
        let choices = list(&resolve(self.root, schema)["oneOf"]).iter();
        let explained = |it: &Value| Some(format!("<br>`{}`: {}", it.get("const")?, description(it)));
        choices.filter_map(explained).collect()
    }
}

fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    match schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        Some(reference) => resolve(root, root.pointer(&reference[1..]).unwrap()),
        None => schema,
    }
}

/// Less the `kind` that picks among tables.
fn keys_of(table: &Value) -> Keys {
    let mut keys = table["properties"].as_object().cloned().unwrap();
    keys.retain(|_, schema| schema.get("const").is_none());
    keys
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}
