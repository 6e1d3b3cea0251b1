//! Digests of what a document says about each operation, taken before any conversion.

use indexmap::IndexMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use serde_json::Value;

use super::Entry;
use crate::digest::{Digest, Hasher, sorted};
use crate::document::Node;

/// Keys whose values are data, in which `$ref` and `example` mean nothing.
const LITERALS: [&str; 3] = ["const", "default", "enum"];
/// Keys whose values are keyed by the author's own names, which may be `example` or `enum`.
const NAMED: [&str; 9] = [
    "$defs",
    "content",
    "definitions",
    "dependentSchemas",
    "encoding",
    "headers",
    "patternProperties",
    "properties",
    "responses",
];
/// Keys that no call and no definition depends on. Hosts belong to a deployment.
const IGNORED: [&str; 7] =
    ["callbacks", "example", "examples", "externalDocs", "links", "security", "servers"];

/// A piece of a document, up to its `$ref`s.
struct Piece<'d> {
    digest: Digest,
    /// Each `$ref` as written, and the index of the piece that it leads to.
    references: Vec<(&'d str, usize)>,
}

/// For each entry, that of its request and that of its replies. A schema is hashed once, however many reach it.
pub(super) fn digests<'d>(root: Node<'d>, entries: &[Entry<'d>], reads_hints: bool) -> Vec<[Digest; 2]> {
    let mut walk =
        Walk { targets: IndexMap::new(), hasher: Hasher::new(), references: Vec::new(), reads_hints };
    let own: Vec<_> = entries.iter().flat_map(|entry| walk.operation(root, entry)).collect();
    let mut pieces = Vec::new();
    while let Some((_, target)) = walk.targets.get_index(pieces.len()) {
        walk.keywords(*target, &[]);
        pieces.push(walk.cut());
    }
    let first_own = pieces.len();
    pieces.extend(own);
    deep_digests(&pieces)[first_own..].as_chunks().0.to_vec()
}

struct Walk<'d> {
    targets: IndexMap<usize, Node<'d>>,
    hasher: Hasher,
    reads_hints: bool,
    references: Vec<(&'d str, usize)>,
}

impl<'d> Walk<'d> {
    fn cut(&mut self) -> Piece<'d> {
        let digest = std::mem::replace(&mut self.hasher, Hasher::new()).finish();
        Piece { digest, references: std::mem::take(&mut self.references) }
    }

    /// The operation's request and its replies, each with what it inherits.
    fn operation(&mut self, root: Node<'d>, entry: &Entry<'d>) -> [Piece<'d>; 2] {
        let node = entry.node.resolved().unwrap_or(entry.node);
        self.hasher.text(entry.method.as_str()).text(entry.path);
        self.keywords(node, &["responses"]);
        for key in ["parameters", "summary", "description"] {
            self.field(entry.item_with(key), key);
        }
        self.field(Some(root), "consumes");
        let request = self.cut();
        self.field(Some(node), "responses");
        self.field(Some(root), "produces");
        [request, self.cut()]
    }

    fn field(&mut self, owner: Option<Node<'d>>, key: &str) {
        if let Some(field) = owner.and_then(|owner| owner.get(key)) {
            self.keyword(key, field);
        }
    }

    fn keywords(&mut self, node: Node<'d>, left_out: &[&str]) {
        match node.value {
            Value::Array(items) => {
                self.hasher.mark(b'[');
                items.iter().for_each(|item| self.keywords(node.at(item), &[]));
                self.hasher.mark(b']');
            }
            Value::Object(fields) => {
                self.hasher.mark(b'{');
                for (key, field) in sorted(fields) {
                    match (key.as_str(), field) {
                        ("$ref", Value::String(text)) => self.reference(node, text),
                        (key, _) if left_out.contains(&key) || is_ignored(key) => {}
                        (key, _) => self.keyword(key, node.at(field)),
                    }
                }
                self.hasher.mark(b'}');
            }
            scalar => drop(self.hasher.value(scalar)),
        }
    }

    fn keyword(&mut self, key: &str, node: Node<'d>) {
        self.hasher.text(key);
        match node.value {
            _ if key == "enum" && self.reads_hints && node.reference().is_some() => self.keywords(node, &[]),
            literal if LITERALS.contains(&key) => drop(self.hasher.value(literal)),
            Value::Object(fields) if NAMED.contains(&key) && node.reference().is_none() => {
                self.hasher.mark(b'{');
                for (name, field) in sorted(fields) {
                    self.hasher.text(name);
                    self.keywords(node.at(field), &[]);
                }
                self.hasher.mark(b'}');
            }
            _ => self.keywords(node, &[]),
        }
    }

    fn reference(&mut self, node: Node<'d>, text: &'d str) {
        self.hasher.mark(b'$');
        match node.target() {
            Ok(Some(target)) => {
                let (index, _) = self.targets.insert_full(target.identity(), target);
                self.references.push((text, index));
            }
            _ => drop(self.hasher.mark(b'?').text(text)),
        }
    }
}

fn is_ignored(key: &str) -> bool {
    IGNORED.contains(&key) || (key.starts_with("x-") && !key.starts_with("x-mcp") && key != "x-nullable")
}

/// For each piece, a digest of it and of all that it reaches. Pieces that reach each other are hashed
/// together, after everything else that they reach; only there does the spelling of a `$ref` count.
fn deep_digests(pieces: &[Piece<'_>]) -> Vec<Digest> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = pieces.iter().map(|_| graph.add_node(())).collect();
    for (piece, from) in pieces.iter().zip(&nodes) {
        graph.extend_with_edges(piece.references.iter().map(|(_, to)| (*from, nodes[*to])));
    }
    let mut deep: Vec<Option<Digest>> = vec![None; pieces.len()];
    for group in kosaraju_scc(&graph) {
        let with_references = |piece: &Piece<'_>| {
            let mut hasher = Hasher::new();
            hasher.digest(&piece.digest);
            for (text, to) in &piece.references {
                match &deep[*to] {
                    Some(finished) => hasher.digest(finished),
                    None => hasher.mark(b'$').text(text).digest(&pieces[*to].digest),
                };
            }
            hasher.finish()
        };
        let members: Vec<_> = group.iter().map(|member| with_references(&pieces[member.index()])).collect();
        let mut in_order: Vec<_> = members.iter().collect();
        in_order.sort();
        let whole = in_order.into_iter().fold(&mut Hasher::new(), Hasher::digest).finish();
        for (member, digest) in group.iter().zip(&members) {
            deep[member.index()] = Some(Hasher::new().digest(digest).digest(&whole).finish());
        }
    }
    deep.into_iter().flatten().collect()
}
