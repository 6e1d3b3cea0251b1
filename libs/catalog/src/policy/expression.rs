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
    /// Those that it names.
    pub arguments: Vec<String>,
    /// As in `size(args)` or `args[name]`.
    reads_unnamed_arguments: bool,
    reads_groups: bool,
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self, String> {
        let program = LANGUAGE.compile(text).map_err(|cause| cause.to_string())?;
        let arguments = check_names(&program)?;
        for pattern in nodes(program.expression()).filter_map(literal_pattern) {
            _ = PATTERNS.get_or_insert_with(pattern, || Regex::new(pattern).map(Arc::new));
        }
        let uses = nodes(program.expression())
            .filter(|it| matches!(it, Expr::Ident(name) if name.trim_start_matches('.') == "args"));
        let reads_unnamed_arguments = uses.count() > arguments.len();
        let reads_groups =
            nodes(program.expression()).filter_map(selection).any(|it| it == ("caller", "groups"));
        Ok(Self { program, arguments, reads_unnamed_arguments, reads_groups })
    }

    pub fn reads_arguments(&self) -> bool {
        self.program.references().has_variable("args")
    }

    pub fn may_read(&self, argument: &str) -> bool {
        self.reads_unnamed_arguments || self.arguments.iter().any(|it| it == argument)
    }

    /// `None` if it fails, or gives no boolean.
    pub fn evaluate(&self, caller: &Caller<'_>, context: &Context<'_, '_>) -> Option<bool> {
        // Leaving the groups out is not enough: `has(caller.groups)` would take that for none.
        if caller.groups_unknown && self.reads_groups {
            return None;
        }
        match self.program.execute(context) {
            Ok(cel::Value::Bool(verdict)) => Some(verdict),
            _ => None,
        }
    }
}

/// Refuses a misspelt name, which would make a rule always fail or, inside `has`, never apply. Returns the
/// arguments that are named.
fn check_names(program: &Program) -> Result<Vec<String>, String> {
    let known = |what: &str, name: &str, valid: &[&str]| match valid.contains(&name) {
        true => Ok(()),
        false => Err(format!("there is no {what} `{name}`{}", suggestion(name, valid.iter().copied()))),
    };
    let references = program.references();
    for variable in
        references.variables().into_iter().filter(|name| !TYPE_NAMES.contains(name) && *name != "strings")
    {
        known("variable", variable, &["caller", "tool", "args"])?;
    }
    let is_word = |name: &&str| name.starts_with(char::is_alphabetic);
    let mut functions = references.functions().into_iter().filter(is_word);
    if let Some(function) = functions
        .find(|name| LANGUAGE.function(name).or(LANGUAGE.function(&format!("strings.{name}"))).is_none())
    {
        return Err(format!("there is no function `{function}`"));
    }
    let texts = Caller::default().texts().map(|(name, _)| name);
    let attributes = [&texts[..], &["scopes", "groups", "claims"]].concat();
    let mut arguments = Vec::new();
    for (variable, field) in nodes(program.expression()).filter_map(selection) {
        match variable {
            "caller" => known("attribute", field, &attributes)?,
            "tool" => known("field of `tool` called", field, &TOOL_FIELDS)?,
            "args" => arguments.push(field.to_owned()),
            _ => {}
        }
    }
    Ok(arguments)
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

/// An attribute that the caller lacks is left out, so that a rule which reads it fails. Copying a large argument
/// costs more than the rest of the call, so each is there only if it `is_read`.
pub(super) fn variables(
    caller: &Caller<'_>,
    tool: &Tool,
    arguments: &Map<String, Value>,
    is_read: impl Fn(&str) -> bool,
) -> Context<'static, 'static> {
    let texts = caller.texts().into_iter().filter(|(_, value)| !value.is_empty());
    let mut attributes: HashMap<_, cel::Value> = texts.map(|(name, value)| (name, value.into())).collect();
    let claims: HashMap<_, _> = caller.claims.cloned().into_iter().flatten().collect();
    attributes.insert("endpoint", caller.endpoint.into());
    attributes.insert("claims", claims.into());
    attributes.insert("scopes", caller.scopes.to_vec().into());
    if !caller.groups_unknown {
        attributes.insert("groups", caller.groups.to_vec().into());
    }

    let exposure = tool.exposure();
    let about: [cel::Value; 6] = [
        tool.name().into(),
        exposure.source.as_str().into(),
        exposure.kind.as_str().into(),
        exposure.path.as_str().into(),
        exposure.tags.clone().into(),
        exposure.read_only.into(),
    ];
    let mut context = Context::with_env(Arc::clone(&LANGUAGE));
    context.add_variable_from_value("caller", attributes);
    context.add_variable_from_value("tool", TOOL_FIELDS.into_iter().zip(about).collect::<HashMap<_, _>>());
    context.add_variable_from_value("args", object(arguments.iter().filter(|(name, _)| is_read(name))));
    context
}

fn object<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> cel::Value {
    fields.map(|(name, field)| (name.as_str(), value(field))).collect::<HashMap<_, _>>().into()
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
