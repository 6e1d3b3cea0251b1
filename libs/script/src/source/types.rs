//! Erases TypeScript. Only enums and parameter properties leave any code behind.

use tree_sitter::Node;

use super::edits::{Edits, children};

/// Whether `node` declares nothing but types.
pub fn is_type_declaration(node: Node<'_>) -> bool {
    match node.kind() {
        "interface_declaration"
        | "type_alias_declaration"
        | "ambient_declaration"
        | "function_signature"
        | "abstract_method_signature"
        | "method_signature"
        | "index_signature" => true,
        "import_statement" => node.child(1).is_some_and(|word| word.kind() == "type"),
        _ => false,
    }
}

/// Returns whether all of `node` is gone.
pub fn erase(node: Node<'_>, edits: &mut Edits<'_>) -> bool {
    if is_type_declaration(node) {
        edits.replace(node.byte_range(), ";");
        return true;
    }
    match node.kind() {
        "type_arguments" if is_comparison(node, edits) => {}
        "type_annotation"
        | "type_predicate_annotation"
        | "asserts_annotation"
        | "type_arguments"
        | "type_parameters"
        | "implements_clause"
        | "accessibility_modifier"
        | "override_modifier" => {
            edits.blank(node);
            return true;
        }
        "as_expression" | "satisfies_expression" | "non_null_expression" => {
            if let Some(value) = node.child(0) {
                edits.replace(value.end_byte()..node.end_byte(), " ");
            }
        }
        "required_parameter" if node.named_child(0).is_some_and(|it| it.kind() == "this") => {
            let comma = node.next_sibling().filter(|it| it.kind() == ",");
            edits.replace(node.start_byte()..comma.unwrap_or(node).end_byte(), " ");
            return true;
        }
        "required_parameter"
        | "optional_parameter"
        | "public_field_definition"
        | "variable_declarator"
        | "abstract_class_declaration" => erase_modifiers(node, edits),
        "method_definition" => {
            erase_modifiers(node, edits);
            assign_parameter_properties(node, edits);
        }
        "arrow_function" => close_parameters_late(node, edits),
        "enum_declaration" => _ = enum_as_object(node, edits),
        _ => {}
    }
    false
}

/// The grammar also finds type arguments in `[x < 0, x > -10]` and in `a < b, c > (d)`. Those of a call follow its
/// name at once, and name no variable.
fn is_comparison(arguments: Node<'_>, edits: &Edits<'_>) -> bool {
    let is_variable = |it: Node<'_>| {
        let name = edits.text(it).rsplit('.').next().unwrap_or_default();
        it.kind().ends_with("type_identifier") && name.starts_with(char::is_lowercase) && name != "bigint"
    };
    let has_variables = || {
        let all = children(arguments);
        arguments.named_child_count() > 1
            && all.iter().any(|it| is_variable(*it))
            && all.iter().all(|it| it.kind() != "predefined_type")
    };
    let is_apart = || arguments.prev_sibling().is_some_and(|it| it.end_byte() < arguments.start_byte());
    let following = edits.text_from(arguments)[arguments.byte_range().len()..].trim_start_matches(' ');
    match arguments.parent().map(|it| it.kind()) {
        Some("call_expression") => is_apart() || has_variables(),
        Some("instantiation_expression") => !following.starts_with([';', ',', ')', '\r', '\n']),
        _ => false,
    }
}

fn erase_modifiers(node: Node<'_>, edits: &mut Edits<'_>) {
    for child in children(node) {
        if matches!(child.kind(), "?" | "!" | "readonly" | "abstract" | "declare") {
            edits.blank(child);
        }
    }
}

/// No line may end between the parameters and `=>`, as it would after a return type of several lines.
fn close_parameters_late(arrow: Node<'_>, edits: &mut Edits<'_>) {
    let parameters = arrow.child_by_field_name("parameters");
    let sign = arrow.child_by_field_name("return_type").and_then(|returns| returns.next_sibling());
    if let Some((parameters, sign)) = parameters.zip(sign) {
        edits.replace(parameters.end_byte().saturating_sub(1)..parameters.end_byte(), "");
        edits.insert(sign.start_byte(), ")");
    }
}

/// `constructor(private id: string) {}`
fn assign_parameter_properties(method: Node<'_>, edits: &mut Edits<'_>) {
    let Some((parameters, body)) =
        method.child_by_field_name("parameters").zip(method.child_by_field_name("body"))
    else {
        return;
    };
    let is_property = |parameter: &Node<'_>| {
        children(*parameter).iter().any(|it| matches!(it.kind(), "accessibility_modifier" | "readonly"))
    };
    let names = children(parameters)
        .into_iter()
        .filter(is_property)
        .filter_map(|it| it.child_by_field_name("pattern"));
    let assignments: String = names.map(|name| format!(";this.{0} = {0};", edits.text(name))).collect();
    let calls_super = children(body).into_iter().find(|it| edits.text(*it).starts_with("super("));
    edits.insert(calls_super.map_or(body.start_byte() + 1, |call| call.end_byte()), assignments);
}

/// Like TypeScript's own, the object also maps each number back to its name.
fn enum_as_object(declaration: Node<'_>, edits: &mut Edits<'_>) -> Option<()> {
    let (name, body) =
        (edits.text(declaration.child_by_field_name("name")?), declaration.child_by_field_name("body")?);
    let mut code = format!("const {name} = {{}}; {{ let $value = -1;");
    for member in children(body).into_iter().filter(Node::is_named) {
        let key = edits.text(member.child_by_field_name("name").unwrap_or(member));
        let value = member.child_by_field_name("value").map_or("$value + 1", |value| edits.text(value));
        let (key, variable) = if key.starts_with(['"', '\'']) {
            (key.to_owned(), String::new())
        } else {
            (format!("'{key}'"), format!("const {key} = $value;"))
        };
        code += &format!(
            "{name}[{key}] = $value = {}; {variable} if (typeof $value == 'number') {name}[$value] = {key};",
            value.replace('\n', " ")
        );
    }
    edits.replace(declaration.byte_range(), code + "}");
    Some(())
}
