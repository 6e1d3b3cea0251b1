//! Event streams, against the algorithm in HTML, section 9.2.6.

use doorward_tools::EventParser;

pub fn stream(input: &[u8]) -> Option<()> {
    let expected = plainly(&latin1(input));
    for size in [1, 2, 7, input.len().max(1)] {
        let (mut parser, mut events) = (EventParser::default(), Vec::new());
        for chunk in input.chunks(size) {
            parser.push(chunk);
            while let Some(data) = parser.pop() {
                // The data is JSON or a URL, to which space at its ends means nothing.
                events.push([&parser.last_name[..], data.trim_ascii()].map(latin1));
            }
        }
        assert_eq!(events, expected, "in chunks of {size}");
    }
    expected.first().map(drop)
}

/// The name and data of each event that has data.
fn plainly(stream: &str) -> Vec<[String; 2]> {
    let mark = latin1("\u{feff}".as_bytes());
    let stream = stream.strip_prefix(&mark).unwrap_or(stream).replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut name, mut data) = (Vec::new(), "", String::new());
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                let event =
                    [std::mem::take(&mut name), std::mem::take(&mut data).trim_ascii()].map(String::from);
                events.extend(Some(event).filter(|[_, data]| !data.is_empty()));
            }
            "event" => name = value,
            "data" => data.extend([value, "\n"]),
            _ => {}
        }
    }
    events
}

/// A character for each byte, so that any bytes can be read as text.
fn latin1(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| char::from(*byte)).collect()
}
