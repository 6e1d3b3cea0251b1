//! Text that people type, made fit to store and compare.

use tonic::Status;

/// RFC 5321, section 4.5.3.1.3, less the angle brackets.
const MAX_EMAIL_BYTES: usize = 254;
const MAX_LABEL_CHARS: usize = 100;

/// Text to look for. PostgreSQL fails a query that holds a NUL, where it should just find nothing.
pub fn searchable(text: &str) -> String {
    text.trim().replace('\0', "\u{fffd}")
}

/// The form in which emails and names are compared. The databases' own rules for case differ.
pub fn fold(text: &str) -> String {
    searchable(text).to_lowercase()
}

pub fn email(text: &str) -> Result<&str, Status> {
    let email = text.trim();
    if email.len() > MAX_EMAIL_BYTES {
        return Err(Status::invalid_argument(format!(
            "an email address has at most {MAX_EMAIL_BYTES} bytes"
        )));
    }
    let is_stray = |c: char| c.is_whitespace() || c.is_control() || "@<>,;\u{feff}".contains(c);
    let is_part = |part: &str| !part.is_empty() && !part.contains(is_stray);
    match email.split_once('@') {
        Some((local, domain)) if is_part(local) && is_part(domain) => Ok(email),
        _ => Err(Status::invalid_argument(format!(
            "{email:?} is not an email address; write it like editor@example.com"
        ))),
    }
}

/// One short line, such as the name of a token.
pub fn label<'a>(what: &str, text: &'a str) -> Result<&'a str, Status> {
    let label = text.trim();
    if label.chars().count() > MAX_LABEL_CHARS || label.contains(char::is_control) {
        return Err(Status::invalid_argument(format!(
            "{what} must be one line of at most {MAX_LABEL_CHARS} characters"
        )));
    }
    Ok(label)
}

/// A [`label`] made from whatever a program sent.
pub fn clip(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(MAX_LABEL_CHARS).collect()
}
