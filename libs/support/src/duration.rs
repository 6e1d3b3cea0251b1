//! Durations as configuration writes them. A field names its kind, as in `#[serde(with = "duration::Lifetime")]`,
//! which also gives it a schema and shows its default.

use std::{borrow::Cow, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serializer, de::Error};

pub type Any = AtLeast<0>;
/// Other programs read zero as "for ever", and here it would mean "at once".
pub type AboveZero = AtLeast<1>;
/// OAuth counts in whole seconds.
pub type Lifetime = AtLeast<1_000>;

/// Far from where arithmetic on instants would overflow.
const MAX: Duration = Duration::from_hours(100 * 366 * 24);

pub struct AtLeast<const MILLIS: u64>;

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a duration such as "90s", "15m" or "30d""#)]
enum Input {
    Text(#[serde(with = "humantime_serde")] Duration),
    Number(u64),
}

impl<const MILLIS: u64> AtLeast<MILLIS> {
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        let least = Duration::from_millis(MILLIS);
        let duration = match Input::deserialize(deserializer)? {
            Input::Text(duration) => duration,
            Input::Number(0) => Duration::ZERO,
            Input::Number(number) => {
                return Err(D::Error::custom(format!(r#"expected a unit, as in "{number}s""#)));
            }
        };
        if (least..=MAX).contains(&duration) {
            Ok(duration)
        } else {
            Err(D::Error::custom(format!(r#"expected a duration from "{}" to "100years""#, written(least))))
        }
    }

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&written(*duration))
    }
}

impl<const MILLIS: u64> JsonSchema for AtLeast<MILLIS> {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "title": "duration", "anyOf": [{ "type": "string" }, { "const": 0 }] })
    }
}

/// In one unit, since `humantime` would write 31 days as a month, some hours and some seconds.
pub fn written(duration: Duration) -> String {
    let millis = duration.as_millis();
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1_000)];
    let fits = |(_, size): &(&str, u128)| millis >= *size && millis.is_multiple_of(*size);
    let (unit, size) = units.into_iter().find(fits).unwrap_or(("ms", 1));
    format!("{}{unit}", millis / size)
}
