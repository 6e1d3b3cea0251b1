//! Validates values, repairs what clients are known to garble, and puts the rest into words.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::{Location, LocationSegment};
use serde_json::Value;

use super::InvalidArguments;
use crate::schema::{LazyValidator, Types};
use crate::text::shorten;

/// Text may hold an object whose own fields are text that holds numbers.
const REPAIR_ROUNDS: usize = 3;

type Alternatives = [Vec<ValidationError<'static>>];

pub(super) fn accepts(validator: &LazyValidator, value: &Value) -> bool {
    validator.get().is_ok_and(|validator| validator.is_valid(value))
}

/// Parses strings that stand where no string is allowed but their JSON would be. Some clients send
/// objects that way, and it is the only way for JavaScript to send an integer above 2^53.
pub(super) fn parse_json_text(validator: &LazyValidator, value: &mut Value) {
    let Ok(validator) = validator.get() else { return };
    for _ in 0..REPAIR_ROUNDS {
        let mut repairs = Vec::new();
        validator.iter_errors(value).for_each(|error| find_repairs(&error, &mut repairs));
        if repairs.is_empty() {
            return;
        }
        for (location, parsed) in repairs {
            if let Some(text) = value.pointer_mut(location.as_str()) {
                *text = parsed;
            }
        }
    }
}

fn find_repairs(error: &ValidationError<'_>, repairs: &mut Vec<(Location, Value)>) {
    if let Value::String(text) = &**error.instance() {
        let parsed = serde_json::from_str(text).ok().filter(|parsed: &Value| !parsed.is_string());
        let fits = parsed.filter(|parsed| wanted_types(error).contains(Types::of(parsed)));
        repairs.extend(fits.map(|parsed| (error.instance_path().clone(), parsed)));
    } else if let Kind::AnyOf { context } = error.kind() {
        closest(error, context).into_iter().flatten().for_each(|error| find_repairs(error, repairs));
    }
}

/// Adds whatever is wrong with `value`.
pub(super) fn explain(validator: &LazyValidator, value: &Value, invalid: &mut InvalidArguments) {
    match validator.get() {
        Ok(validator) if validator.is_valid(value) => {}
        Ok(validator) => validator.iter_errors(value).for_each(|error| describe(&error, invalid)),
        Err(cause) => {
            invalid.add(&format!("this tool's schema is unusable, which its operator must fix: {cause}"))
        }
    }
}

fn describe(error: &ValidationError<'_>, invalid: &mut InvalidArguments) {
    if invalid.is_full() {
        return;
    }
    let location = error.instance_path();
    let problem = match error.kind() {
        Kind::Required { property } => {
            return invalid
                .about(&name(&location.join(property.as_str().unwrap_or_default())), "is required");
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            return unexpected
                .iter()
                .for_each(|field| invalid.about(&name(&location.join(field)), "is not a known field"));
        }
        Kind::Type { .. } => wrong_type(error),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            match (missing_fields(error, context), closest(error, context)) {
                (Some(fields), _) => format!("needs one of: {fields}"),
                (None, Some(errors)) => return errors.iter().for_each(|error| describe(error, invalid)),
                (None, None) => wrong_type(error),
            }
        }
        Kind::OneOfMultipleValid { .. } => "has fields that exclude each other; give only one of them".into(),
        Kind::Enum { options } => format!("must be one of {}", shorten(&options.to_string(), 400)),
        Kind::Constant { expected_value } => format!("must be {expected_value}"),
        Kind::Not { .. } | Kind::FalseSchema => "is not allowed as given".into(),
        _ => format!("is invalid: {}", error.masked_with("it")),
    };
    invalid.about(&name(location), problem);
}

fn wrong_type(error: &ValidationError<'_>) -> String {
    let given = Types::of(error.instance()).names().join("");
    format!("must be of type {}, not {given}", wanted_types(error).names().join(" or "))
}

/// The types that `error` asks for in place of the value's own.
fn wanted_types(error: &ValidationError<'_>) -> Types {
    let named = |name: String| Types::named(&name.into());
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(one) } => named(one.to_string()),
        Kind::Type { kind: TypeKind::Multiple(set) } => {
            set.iter().fold(Types::NONE, |types, one| types | named(one.to_string()))
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let here =
                context.iter().flatten().filter(|inner| inner.instance_path() == error.instance_path());
            here.fold(Types::NONE, |types, inner| types | wanted_types(inner))
        }
        _ => Types::NONE,
    }
}

/// The errors of the alternative that the caller most likely meant: one of the right type, preferably
/// with no tag field (`"type": "image"`) against it, and then the one with the fewest errors.
fn closest<'a>(
    union: &ValidationError<'_>,
    alternatives: &'a Alternatives,
) -> Option<&'a [ValidationError<'static>]> {
    let depth = |error: &ValidationError<'_>| error.instance_path().segments().count();
    let own_depth = depth(union);
    let is_wrong_type = |error: &ValidationError<'_>| match error.kind() {
        _ if depth(error) > own_depth => false,
        Kind::Type { .. } => true,
        Kind::AnyOf { context } => closest(error, context).is_none(),
        _ => false,
    };
    let is_wrong_tag = |error: &ValidationError<'_>| match error.kind() {
        _ if depth(error) != own_depth + 1 => false,
        Kind::Enum { options } => options.as_array().is_some_and(|options| options.len() == 1),
        kind => matches!(kind, Kind::Constant { .. }),
    };
    let candidates = alternatives.iter().filter(|errors| !errors.iter().any(is_wrong_type));
    let rank = |errors: &&Vec<ValidationError<'_>>| {
        (
            errors.iter().any(is_wrong_tag),
            errors.iter().filter(|error| depth(error) == own_depth).count(),
            errors.len(),
        )
    };
    candidates.min_by_key(rank).map(Vec::as_slice)
}

/// "`a`; `b` and `c`", if each of several alternatives lacks fields and has nothing else wrong.
fn missing_fields(union: &ValidationError<'_>, alternatives: &Alternatives) -> Option<String> {
    let field = |error: &ValidationError<'_>| match error.kind() {
        Kind::Required { property } if error.instance_path() == union.instance_path() => {
            Some(format!("`{}`", property.as_str()?))
        }
        _ => None,
    };
    let each = alternatives
        .iter()
        .map(|errors| Some(errors.iter().map(field).collect::<Option<Vec<_>>>()?.join(" and ")));
    Some(each.collect::<Option<Vec<_>>>().filter(|each| each.len() > 1)?.join("; "))
}

/// `/tags/0/name` as `tags[0].name`.
fn name(location: &Location) -> String {
    let name = location.segments().fold(String::new(), |name, segment| match segment {
        LocationSegment::Index(index) if !name.is_empty() => format!("{name}[{index}]"),
        segment if name.is_empty() => segment.to_string(),
        segment => format!("{name}.{segment}"),
    });
    if name.is_empty() { "the body".into() } else { name }
}
