//! What one JavaScript or TypeScript file exports, and where it says `"use server"`.

use std::collections::{BTreeMap, HashMap, HashSet};

use tree_sitter::{Node, Parser};
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use crate::Finding;
use crate::finding::Place;

const FUNCTIONS: [&str; 6] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];
const TYPES: [&str; 3] = ["ambient_declaration", "interface_declaration", "type_alias_declaration"];

/// Names come with their lines.
#[derive(Default)]
pub(super) struct Module {
    /// The whole file says `"use server"`, which makes each export an action.
    pub is_server: bool,
    /// Values only.
    pub exports: BTreeMap<String, usize>,
    /// The specifier of each `export * from`.
    pub stars: Vec<(String, usize)>,
    pub inline_actions: BTreeMap<String, usize>,
}

impl Module {
    pub fn parse(file: &str, source: &str) -> Result<Self, Finding> {
        // Only TypeScript proper has `<T>value`; everything else may hold JSX.
        let language = if file.ends_with("ts") { LANGUAGE_TYPESCRIPT } else { LANGUAGE_TSX };
        let mut parser = Parser::new();
        // The grammar refuses a bare `&` in JSX. Wherever `&` is valid so is `|`, and both are one byte.
        let readable = source.replace('&', "|");
        let tree = parser.set_language(&language.into()).ok().and_then(|()| parser.parse(readable, None));
        let tree = tree.ok_or_else(|| Finding::error("unreadable", "the parser gave up").in_file(file))?;
        let mut reader = Reader { source, module: Self::default() };
        reader.walk(tree.root_node()).map_err(|line| {
            let message = "this does not parse, so the file's routes and actions are unknown";
            Finding::error("unreadable", message).at(Some(&Place { file: file.into(), line }))
        })?;
        reader.exports(tree.root_node());
        Ok(reader.module)
    }
}

struct Reader<'s> {
    source: &'s str,
    module: Module,
}

/// The names around a node.
#[derive(Clone, Copy, Default)]
struct Scope<'s> {
    owner: Option<&'s str>,
    /// The JSX attribute or object key, within the owner.
    slot: Option<&'s str>,
}

impl<'s> Reader<'s> {
    fn text(&self, node: Node<'_>) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// An identifier, or what is inside a string's quotes.
    fn name(&self, node: Node<'_>) -> &'s str {
        self.text(node).trim_matches(['"', '\''])
    }

    fn field(&self, node: Node<'_>, field: &str) -> Option<&'s str> {
        node.child_by_field_name(field).map(|child| self.name(child))
    }

    /// Visits every node in source order to find inline actions. Fails with the line of a syntax error.
    fn walk(&mut self, root: Node<'_>) -> Result<(), usize> {
        let mut taken: HashMap<String, usize> = HashMap::new();
        let mut pending = vec![(root, Scope::default())];
        while let Some((node, scope)) = pending.pop() {
            if (node.is_error() || node.is_missing()) && !self.is_gap_in_grammar(node) {
                return Err(line(node));
            }
            let scope = self.enter(node, scope);
            let body = node.child_by_field_name("body").filter(|_| FUNCTIONS.contains(&node.kind()));
            if body.is_some_and(|body| self.says_use_server(body)) {
                let names = [scope.owner.or(Some("default")), scope.slot];
                let name = names.into_iter().flatten().collect::<Vec<_>>().join(".");
                let count = taken.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                let name = if *count == 1 { name } else { format!("{name}-{count}") };
                self.module.inline_actions.insert(name, line(node));
            }
            pending.extend(children(node).into_iter().rev().map(|child| (child, scope)));
        }
        Ok(())
    }

    /// Valid code that the grammar refuses, and that can hide nothing: `export type *`, `<in out T>`, and
    /// ``sql<Row>`…` ``, where it misses a `!`.
    fn is_gap_in_grammar(&self, error: Node<'_>) -> bool {
        match error.parent().map(|parent| parent.kind()) {
            Some("export_statement") => self.text(error) == "type",
            Some("non_null_expression") => error.is_missing(),
            parent => parent == Some("type_parameters"),
        }
    }

    fn enter(&self, node: Node<'_>, scope: Scope<'s>) -> Scope<'s> {
        let own = |owner: Option<&'s str>| owner.map_or(scope, |_| Scope { owner, slot: None });
        match node.kind() {
            "variable_declarator" => {
                let name = node.child_by_field_name("name").filter(|name| name.kind() == "identifier");
                own(name.map(|name| self.text(name)))
            }
            "method_definition" => Scope { slot: self.field(node, "name"), ..scope },
            "pair" => Scope { slot: self.field(node, "key"), ..scope },
            "jsx_attribute" => Scope { slot: node.named_child(0).map(|name| self.text(name)), ..scope },
            kind if kind.ends_with("_declaration") => own(self.field(node, "name")),
            _ => scope,
        }
    }

    /// A directive counts only among the strings that open a file or a body (ECMA-262 §11.2.1).
    fn says_use_server(&self, body: Node<'_>) -> bool {
        let is_code =
            |node: &Node<'_>| node.is_named() && !matches!(node.kind(), "comment" | "hash_bang_line");
        let mut directives = children(body).into_iter().filter(is_code).map_while(|statement| {
            let expression = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
            expression.filter(|expression| expression.kind() == "string")
        });
        directives.any(|directive| self.name(directive) == "use server")
    }

    fn exports(&mut self, root: Node<'_>) {
        self.module.is_server = self.says_use_server(root);
        let statements = children(root);
        let types = self.local_types(&statements);
        for statement in statements.into_iter().filter(|node| node.kind() == "export_statement") {
            let parts = children(statement);
            let has = |word| parts.iter().any(|part| self.text(*part) == word);
            let part = |kind| parts.iter().copied().find(|part| part.kind() == kind);
            let from = self.field(statement, "source");
            let names = match (statement.child_by_field_name("declaration"), part("export_clause")) {
                (Some(declaration), _) if TYPES.contains(&declaration.kind()) => continue,
                _ if has("default") => vec!["default"],
                (Some(declaration), _) => self.declared(declaration),
                _ if has("type") => continue,
                (None, Some(clause)) => children(clause)
                    .into_iter()
                    .filter(|one| !children(*one).iter().any(|word| word.kind() == "type"))
                    .filter_map(|one| Some((self.field(one, "name")?, self.field(one, "alias"))))
                    .filter(|(name, _)| from.is_some() || !types.contains(name))
                    .map(|(name, alias)| alias.unwrap_or(name))
                    .collect(),
                (None, None) => {
                    let star = from.filter(|_| part("*").is_some());
                    self.module.stars.extend(star.map(|from| (from.into(), line(statement))));
                    continue;
                }
            };
            self.module.exports.extend(names.into_iter().map(|name| (name.into(), line(statement))));
        }
    }

    /// The names that the file declares as types and not as values.
    fn local_types(&self, statements: &[Node<'_>]) -> HashSet<&'s str> {
        let (types, values): (Vec<Node<'_>>, _) =
            statements.iter().partition(|node| TYPES.contains(&node.kind()));
        let names =
            |nodes: Vec<_>| nodes.into_iter().flat_map(|node| self.declared(node)).collect::<HashSet<_>>();
        &names(types) - &names(values)
    }

    /// The names that a declaration binds, through any destructuring.
    fn declared(&self, declaration: Node<'_>) -> Vec<&'s str> {
        let mut names = Vec::new();
        let mut pending = vec![declaration];
        while let Some(node) = pending.pop() {
            let binding = match node.kind() {
                "identifier" | "type_identifier" | "shorthand_property_identifier_pattern" => {
                    names.push(self.text(node));
                    continue;
                }
                "lexical_declaration"
                | "variable_declaration"
                | "object_pattern"
                | "array_pattern"
                | "rest_pattern" => {
                    pending.extend(children(node));
                    continue;
                }
                "pair_pattern" => "value",
                "assignment_pattern" | "object_assignment_pattern" => "left",
                _ => "name",
            };
            pending.extend(node.child_by_field_name(binding));
        }
        names
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}
