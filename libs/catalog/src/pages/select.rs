//! The part of JSONPath (RFC 9535) whose cost is proportional to the document.

use serde_json_path::JsonPath;

const MAX_BYTES: usize = 256;
/// Selectors in a list may repeat a node, and successive lists multiply.
const MAX_FAN_OUT: usize = 16;
/// The parser backtracks at each.
const MAX_PARENTHESES: usize = 4;

pub struct Selection(JsonPath);

#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    #[error("it is not JSONPath, such as `$.items[*].name`: {0}")]
    SyntaxError(#[from] serde_json_path::ParseError),
    #[error("it may not have {0}")]
    Costly(&'static str),
    #[error("the result is not JSON, or is nested too deeply; read it by pages")]
    NotJson,
    #[error("it matches the same data many times over; select less")]
    TooLarge,
}

impl Selection {
    pub fn parse(path: &str) -> Result<Self, SelectionError> {
        let syntax = without_literals(path);
        let count = |token: &str| syntax.matches(token).count();
        let lists = syntax.split('[').map(|selectors| selectors.matches(',').count() + 1);
        let faults = [
            (path.len() > MAX_BYTES, "more than 256 bytes"),
            (count("..") > 1, "more than one `..`"),
            (count("?") > 1, "more than one filter"),
            (count("$") > 1, "`$` inside a filter"),
            (count("(") > MAX_PARENTHESES, "more than four parentheses"),
            (count("match(") + count("search(") > 0, "a regular expression"),
            (lists.fold(1, usize::saturating_mul) > MAX_FAN_OUT, "more than 16 combinations of selectors"),
        ];
        match faults.into_iter().find(|(applies, _)| *applies) {
            Some((_, error)) => Err(SelectionError::Costly(error)),
            None => Ok(Self(JsonPath::parse(path)?)),
        }
    }

    /// The matches, as a compact JSON array.
    pub fn apply(&self, json: &[u8]) -> Result<String, SelectionError> {
        let document = doorward_json::parse(json).map_err(|_| SelectionError::NotJson)?;
        let mut matches = String::from("[");
        for (at, node) in self.0.query(&document).into_iter().enumerate() {
            matches.extend([if at > 0 { "," } else { "" }, &node.to_string()]);
            if matches.len() > 2 * json.len() + MAX_BYTES {
                return Err(SelectionError::TooLarge);
            }
        }
        Ok(matches + "]")
    }
}

fn without_literals(path: &str) -> String {
    let (mut syntax, mut quote, mut letters) = (String::new(), None, path.chars());
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (None, _) if !letter.is_whitespace() => syntax.push(letter),
            (Some(_), '\\') => _ = letters.next(),
            (Some(open), _) if open == letter => quote = None,
            _ => {}
        }
    }
    syntax
}
