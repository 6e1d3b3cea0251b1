//! Changes to a script's text that move no line.

use std::ops::Range;

use tree_sitter::Node;

pub struct Edits<'a> {
    code: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { code, changes: Vec::new() }
    }

    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.code.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of `node`, and all that follows.
    pub fn text_from(&self, node: Node<'_>) -> &'a str {
        self.code.get(node.start_byte()..).unwrap_or_default()
    }

    /// The line breaks in `range` stay, after `text`.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.changes.push((range, text.into()));
    }

    pub fn blank(&mut self, node: Node<'_>) {
        self.replace(node.byte_range(), " ");
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// On a line of its own, since the code may end in a comment.
    pub fn append(&mut self, text: &str) {
        self.insert(self.code.len(), format!("\n{text}"));
    }

    /// A change inside another is dropped.
    pub fn apply(mut self) -> String {
        self.changes.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let (mut changed, mut done) = (String::with_capacity(self.code.len()), 0);
        for (range, text) in self.changes {
            if let Some((kept, removed)) = self.code.get(done..range.start).zip(self.code.get(range.clone()))
            {
                changed.extend([kept, &text].into_iter().chain(removed.matches('\n')));
                done = range.end;
            }
        }
        changed + &self.code[done..]
    }
}

/// `node`, and then every named node under it.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.named_children(&mut node.walk()));
        Some(node)
    })
}

/// Without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}
