//! Which of a reply's headers a model needs for its next call.

use http::{HeaderName, HeaderValue};

/// A header counts if its name ends in one of these.
const TOTALS: [&str; 14] = [
    "total",
    "total-count",
    "totalcount",
    "total-pages",
    "totalpages",
    "total-results",
    "total-items",
    "total-records",
    "total-elements",
    "total-entries",
    "page-count",
    "item-count",
    "record-count",
    "result-count",
];
/// Before a bare `total`, any other word may name a record's own figure, as in `X-Order-Total`.
const COUNT_WORDS: [&str; 11] =
    ["x", "total", "pagination", "paging", "page", "pages", "items", "list", "records", "results", "wp"];
const NEXT_PAGE: [&str; 10] = [
    "next-page",
    "next-page-token",
    "next-cursor",
    "next-token",
    "next-offset",
    "next-link",
    "next-range",
    "continuation",
    "continuation-token",
    "continuationtoken",
];
const HAS_MORE: [&str; 2] = ["has-more", "hasmore"];
const CREDENTIAL_WORDS: [&str; 16] = [
    "auth",
    "authenticate",
    "authentication",
    "authorization",
    "bearer",
    "cookie",
    "cookie2",
    "credential",
    "credentials",
    "csrf",
    "jwt",
    "password",
    "session",
    "sessionid",
    "signature",
    "xsrf",
];
/// Declared or not, these are for HTTP itself.
const TRANSPORT: [&str; 12] = [
    "cache-control",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "date",
    "expires",
    "pragma",
    "server",
    "strict-transport-security",
    "transfer-encoding",
    "vary",
];

/// What a header tells a model.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeaderKind {
    /// How many there are in all. Its value is numbers alone, and so holds no field of any record.
    Total,
    /// Where the next page begins.
    NextPage,
    HasMore,
    Other,
}

#[derive(Debug, Default)]
pub(super) struct PassedHeaders {
    /// By the operation's document.
    pub declared: Vec<HeaderName>,
    pub preconditions: Preconditions,
}

/// Which versions of a record some operation takes back, in a conditional request (RFC 9110 section 13.1).
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Preconditions {
    etag: bool,
    date: bool,
}

impl Preconditions {
    pub fn among<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut taken = Self::default();
        for name in arguments {
            let is = |names: [&str; 2]| names.iter().any(|it| name.eq_ignore_ascii_case(it));
            taken.etag |= is(["if-match", "if-none-match"]);
            taken.date |= is(["if-unmodified-since", "if-modified-since"]);
        }
        taken
    }
}

impl PassedHeaders {
    /// `None` for a header that is not passed on. `Link` is read by itself.
    pub fn meaning(&self, name: &HeaderName, value: &HeaderValue, is_write: bool) -> Option<HeaderKind> {
        let (text, value) = (name.as_str(), value.as_bytes());
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| text.ends_with(ending));
        let is_passed = match text {
            _ if value.is_empty() => false,
            "content-type" | "content-length" | "date" | "server" | "link" => false,
            "etag" => self.preconditions.etag,
            "last-modified" => self.preconditions.date,
            "content-location" if is_write => true,
            "location" | "operation-location" | "azure-asyncoperation" | "retry-after" | "x-pagination" => {
                true
            }
            "content-range" => {
                return Some(if is_range(value) { HeaderKind::Total } else { HeaderKind::Other });
            }
            _ if ends_in(&NEXT_PAGE) => return Some(HeaderKind::NextPage),
            _ if ends_in(&HAS_MORE) && value.eq_ignore_ascii_case(b"true") => {
                return Some(HeaderKind::HasMore);
            }
            _ if ends_in(&TOTALS) && !text.contains("limit") && value.iter().all(u8::is_ascii_digit) => {
                let is_count =
                    !text.ends_with("total") || text.split('-').all(|word| COUNT_WORDS.contains(&word));
                return Some(if is_count { HeaderKind::Total } else { HeaderKind::Other });
            }
            _ => self.declared.contains(name),
        };
        is_passed.then_some(HeaderKind::Other)
    }
}

/// Whether a header that a document declares may be passed on.
pub(crate) fn may_pass(name: &HeaderName) -> bool {
    let text = name.as_str();
    let is_credential = text.split(['-', '_']).any(|word| {
        CREDENTIAL_WORDS.contains(&word) || ["key", "secret", "token"].iter().any(|end| word.ends_with(end))
    });
    (!is_credential || text.ends_with("idempotency-key"))
        && !TRANSPORT.contains(&text)
        && !text.starts_with("access-control-")
}

/// Such as `items 0-24/319`.
fn is_range(value: &[u8]) -> bool {
    let numbers = value.iter().skip_while(|byte| byte.is_ascii_alphabetic());
    numbers.clone().any(|byte| *byte == b'/') && numbers.clone().all(|byte| b"0123456789 -/*".contains(byte))
}
