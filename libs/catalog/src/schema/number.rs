//! Integers as APIs expect to read them.

use serde_json::{Number, Value};

/// No integer that an API takes is longer; it stops `1e999999999` from being written out.
const MAX_DIGITS: usize = 400;

/// Applies [`plain_integer`] to a number, or to each in a list.
pub(crate) fn write_integers_plainly(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(write_integers_plainly),
        Value::Number(number) => {
            if let Some(plain) = plain_integer(number) {
                *number = plain;
            }
        }
        _ => {}
    }
}

/// The plain digits of a whole number that is written `5.0` or `1e21`, as some clients do.
pub(super) fn plain_integer(number: &Number) -> Option<Number> {
    let text = number.as_str();
    if !text.contains(['.', 'e', 'E']) {
        return None;
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let length =
        whole.len().checked_add_signed(exponent.parse().ok()?).filter(|length| *length <= MAX_DIGITS)?;
    let digits = format!("{:0<length$}", format!("{whole}{fraction}"));
    let (integer, rest) = digits.split_at(length);
    match integer.trim_start_matches('0') {
        _ if rest.bytes().any(|digit| digit != b'0') => None,
        "" => Some(0.into()),
        integer => format!("{sign}{integer}").parse().ok(),
    }
}
