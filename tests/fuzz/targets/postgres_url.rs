//! `database.url`. Nothing connects.

use doorward_support::db::PostgresUrl;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

const PASSWORD: &str = "correct-horse";

pub fn parse(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok().filter(|text| !text.is_empty())?;

    // Once it is percent-encoded, any text can be a name or a password.
    let part = utf8_percent_encode(text, NON_ALPHANUMERIC);
    let url: PostgresUrl = format!("postgres://{part}:{part}@a:1,b/{part}").parse().unwrap();
    assert_eq!(Vec::from_iter(url.servers().iter().map(|server| server.get_host())), ["a", "b"]);
    for server in url.servers() {
        assert_eq!((server.get_username(), server.get_database()), (text, Some(text)));
    }

    // A password that its owner forgot to encode is quoted by no error.
    if let Err(error) = format!("postgres://me:{text}{PASSWORD}@a/db").parse::<PostgresUrl>() {
        assert!(!error.to_string().contains(PASSWORD), "{error}");
    }

    assert!(!text.parse::<PostgresUrl>().ok()?.servers().is_empty());
    Some(())
}
