//! A rule's expression, in the Common Expression Language.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{EntryExpr, Expr, IdedEntryExpr, LiteralValue, operators};
use cel::common::types::{CelBool, CelString};
use cel::{Context, Env, ExecutionError, IdedExpr, Program, RuntimeOptions};
use quick_cache::sync::Cache;
use regex::Regex;
use serde_json::{Map, Value};

use super::Caller;
use crate::Tool;
use crate::text::suggestion;

/// Loops over arguments are as long as a caller makes them.
const MAX_ITERATIONS: u64 = 100_000;
const MAX_PATTERNS: usize = 1000;
const VARIABLES: [&str; 3] = ["caller", "tool", "args"];
const TOOL_FIELDS: [&str; 6] = ["name", "source", "method", "path", "tags", "read_only"];
const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

static LANGUAGE: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut language = Env::stdlib();
    language.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    language.add_extension(cel::extensions::strings).expect("the standard library has none of its functions");
    cel::add_overload!(&mut language, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")
        .and(cel::add_member_overload!(&mut language, fn matches: (CelString, CelString) -> Result<CelBool>))
        .expect("the library is built without its own `matches`");
    Arc::new(language)
});

/// Those that rules spell out. The library's own `matches` compiles its pattern each time, which can take milliseconds.
static PATTERNS: LazyLock<Cache<String, Arc<Regex>>> = LazyLock::new(|| Cache::new(MAX_PATTERNS));

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let regex = PATTERNS.get(pattern.inner()).map_or_else(|| Regex::new(pattern.inner()).map(Arc::new), Ok);
    Ok(regex.map_err(|cause| ExecutionError::function_error("matches", cause))?.is_match(text.inner()).into())
}

#[derive(Debug)]
pub(super) struct Expression {
    program: Program,
    /// Each `variable.field`.
    selections: Vec<(String, String)>,
    /// The variables that it also uses in other ways, as in `size(args)` or `args[name]`.
    whole: Vec<&'static str>,
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self, String> {
        let program = LANGUAGE.compile(text).map_err(|cause| cause.to_string())?;
        check_names(&program)?;
        for pattern in nodes(program.expression()).filter_map(literal_pattern) {
            _ = PATTERNS.get_or_insert_with(pattern, || Regex::new(pattern).map(Arc::new));
        }
        let named = Vec::from_iter(nodes(program.expression()).filter_map(selection));
        let is_used_whole = |variable: &&str| {
            let is_it =
                |node: &&Expr| matches!(node, Expr::Ident(name) if name.trim_start_matches('.') == *variable);
            nodes(program.expression()).filter(is_it).count()
                > named.iter().filter(|it| it.0 == *variable).count()
        };
        let whole = VARIABLES.into_iter().filter(is_used_whole).collect();
        let selections = named.into_iter().map(|(variable, field)| (variable.into(), field.into())).collect();
        Ok(Self { program, selections, whole })
    }

    /// The fields of `variable` that it names.
    pub fn fields_of(&self, variable: &str) -> impl Iterator<Item = &str> {
        self.selections.iter().filter(move |it| it.0 == variable).map(|it| it.1.as_str())
    }

    pub fn reads_arguments(&self) -> bool {
        self.program.references().has_variable("args")
    }

    pub fn may_read(&self, variable: &str, field: &str) -> bool {
        self.whole.contains(&variable) || self.fields_of(variable).any(|it| it == field)
    }

    /// `None` if it fails, or gives no boolean.
    pub fn evaluate(&self, caller: &Caller<'_>, context: &Context<'_, '_>) -> Option<bool> {
        // Leaving the groups out is not enough: `has(caller.groups)` would take that for none.
        if caller.groups_unknown && self.fields_of("caller").any(|it| it == "groups") {
            return None;
        }
        match self.program.execute(context) {
            Ok(cel::Value::Bool(verdict)) => Some(verdict),
            _ => None,
        }
    }
}

/// Refuses a misspelt name, which would make a rule always fail or, inside `has`, never apply.
fn check_names(program: &Program) -> Result<(), String> {
    let known = |what: &str, name: &str, valid: &[&str]| match valid.contains(&name) {
        true => Ok(()),
        false => Err(format!("there is no {what} `{name}`{}", suggestion(name, valid.iter().copied()))),
    };
    let references = program.references();
    for variable in
        references.variables().into_iter().filter(|name| !TYPE_NAMES.contains(name) && *name != "strings")
    {
        known("variable", variable, &VARIABLES)?;
    }
    let is_word = |name: &&str| name.starts_with(char::is_alphabetic);
    let mut functions = references.functions().into_iter().filter(is_word);
    if let Some(function) = functions
        .find(|name| LANGUAGE.function(name).or(LANGUAGE.function(&format!("strings.{name}"))).is_none())
    {
        return Err(format!("there is no function `{function}`"));
    }
    let attributes = Vec::from_iter(attribute_names());
    for (variable, field) in nodes(program.expression()).filter_map(selection) {
        match variable {
            "caller" => known("attribute", field, &attributes)?,
            "tool" => known("field of `tool` called", field, &TOOL_FIELDS)?,
            _ => {}
        }
    }
    Ok(())
}

/// `root`, and every expression within it.
fn nodes(root: &IdedExpr) -> impl Iterator<Item = &Expr> {
    fn parts(entry: &IdedEntryExpr) -> Vec<&IdedExpr> {
        match &entry.expr {
            EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
            EntryExpr::StructField(field) => vec![&field.value],
        }
    }
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = &pending.pop()?.expr;
        match node {
            Expr::Select(select) => pending.push(&select.operand),
            Expr::Call(call) => pending.extend(call.args.iter().chain(call.target.as_deref())),
            Expr::Comprehension(it) => {
                pending.extend([&it.iter_range, &it.accu_init, &it.loop_cond, &it.loop_step, &it.result]);
            }
            Expr::List(list) => pending.extend(&list.elements),
            Expr::Map(map) => pending.extend(map.entries.iter().flat_map(parts)),
            Expr::Struct(record) => pending.extend(record.entries.iter().flat_map(parts)),
            Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
        }
        Some(node)
    })
}

/// Of `variable.field` or `variable["field"]`.
fn selection(node: &Expr) -> Option<(&str, &str)> {
    let (operand, field) = match node {
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call) if call.func_name == operators::INDEX => {
            (call.args.first()?, text_of(call.args.get(1)?)?)
        }
        _ => return None,
    };
    let Expr::Ident(variable) = &operand.expr else { return None };
    Some((variable, field))
}

fn literal_pattern(node: &Expr) -> Option<&str> {
    let Expr::Call(call) = node else { return None };
    text_of(call.args.last().filter(|_| call.func_name == "matches")?)
}

fn text_of(literal: &IdedExpr) -> Option<&str> {
    let Expr::Literal(LiteralValue::String(text)) = &literal.expr else { return None };
    Some(text.inner())
}

/// An attribute that the caller lacks is left out, so that a rule which reads it fails. Copying costs more than
/// evaluating does, so a variable has only those fields that `is_read` names.
pub(super) fn variables(
    caller: &Caller<'_>,
    tool: &Tool,
    arguments: &Map<String, Value>,
    is_read: impl Fn(&str, &str) -> bool,
) -> Context<'static, 'static> {
    let texts = caller.texts();
    let attribute = |name| -> Option<cel::Value> {
        Some(match name {
            "endpoint" => caller.endpoint.into(),
            "claims" => HashMap::<_, _>::from_iter(caller.claims.cloned().into_iter().flatten()).into(),
            "scopes" => caller.scopes.to_vec().into(),
            "groups" => (!caller.groups_unknown).then(|| caller.groups.to_vec())?.into(),
            _ => texts.iter().find(|(known, text)| *known == name && !text.is_empty())?.1.into(),
        })
    };
    let exposure = tool.exposure();
    let about = |name| -> cel::Value {
        match name {
            "name" => tool.name().into(),
            "source" => exposure.source.as_str().into(),
            "method" => exposure.kind.as_str().into(),
            "path" => exposure.path.as_str().into(),
            "tags" => exposure.tags.clone().into(),
            _ => exposure.read_only.into(),
        }
    };
    let attributes = attribute_names().filter(|name| is_read("caller", name));
    let fields = TOOL_FIELDS.into_iter().filter(|name| is_read("tool", name));
    let mut context = Context::with_env(Arc::clone(&LANGUAGE));
    context
        .add_variable_from_value("caller", map(attributes.filter_map(|name| Some((name, attribute(name)?)))));
    context.add_variable_from_value("tool", map(fields.map(|name| (name, about(name)))));
    context
        .add_variable_from_value("args", object(arguments.iter().filter(|(name, _)| is_read("args", name))));
    context
}

fn attribute_names() -> impl Iterator<Item = &'static str> {
    Caller::default().texts().map(|(name, _)| name).into_iter().chain(["scopes", "groups", "claims"])
}

fn map<'a>(entries: impl Iterator<Item = (&'a str, cel::Value)>) -> cel::Value {
    HashMap::<_, _>::from_iter(entries).into()
}

fn object<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> cel::Value {
    map(fields.map(|(name, field)| (name.as_str(), value(field))))
}

fn value(json: &Value) -> cel::Value {
    match json {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            let whole = number.as_i64().map(cel::Value::Int).or(number.as_u64().map(cel::Value::UInt));
            whole.unwrap_or_else(|| number.as_str().parse().map_or(cel::Value::Null, cel::Value::Float))
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(value).collect::<Vec<_>>().into(),
        Value::Object(fields) => object(fields.iter()),
    }
}
