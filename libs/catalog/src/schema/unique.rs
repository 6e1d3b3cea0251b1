//! `uniqueItems` in linear time. The library hashes a number as a float, so it compares numbers that differ only in
//! their later digits pair by pair, and one small call could keep a processor busy for minutes.

use std::collections::HashSet;

use jsonschema::{Keyword, ValidationError};
use serde_json::{Number, Value};

pub(super) struct UniqueItems;

impl<'i> Keyword<'i> for UniqueItems {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) { Ok(()) } else { Err(ValidationError::custom("it has repeated items")) }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        Self::holds(instance)
    }
}

impl UniqueItems {
    pub fn holds(value: &Value) -> bool {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let mut seen = HashSet::with_capacity(items.len());
        items.iter().all(|item| seen.insert(canonical(item)))
    }
}

/// The value with each number in one spelling, since `10`, `10.0` and `1e1` are equal.
pub(super) fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name, canonical(field))).collect(),
        Value::Number(number) => scientific(number.as_str()).unwrap_or_else(|| number.clone()).into(),
        _ => value.clone(),
    }
}

fn scientific(number: &str) -> Option<Number> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_start_matches('0');
    let point = significant.len() as i128 - fraction.len() as i128;
    match significant.trim_end_matches('0') {
        "" => Some(0.into()),
        digits => format!("{sign}0.{digits}e{}", point.checked_add(exponent.parse().ok()?)?).parse().ok(),
    }
}
