//! Allow, deny and approval rules, in the Common Expression Language.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use cel::common::ast::{EntryExpr, Expr, LiteralValue};
use cel::{Context, Env, IdedExpr, Program, RuntimeOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::selector::Selection;
use super::{ArgumentInfo, Caller, PolicyError, Selector};
use crate::operation::OperationInfo;
use crate::text::suggestion;
use crate::{CatalogError, Tool};

/// Loops over arguments are as long as a caller makes them.
const MAX_ITERATIONS: u64 = 100_000;
const TOOL_FIELDS: [&str; 6] = ["name", "source", "method", "path", "tags", "read_only"];
const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

static LANGUAGE: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut language = Env::stdlib();
    language.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    language.add_extension(cel::extensions::strings).expect("the standard library has none of its functions");
    Arc::new(language)
});

/// A `[[rules]]` table. A call must pass every rule that covers its tool.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rule {
    /// What the audit trail calls the rule. By default, its expression.
    pub name: Option<String>,
    /// The tools that it covers. By default, all.
    pub tools: Vec<Selector>,
    /// A CEL expression over `caller`, `tool` and `args` that must be true.
    pub allow: Option<String>,
    /// A CEL expression that must be false.
    pub deny: Option<String>,
    /// A CEL expression. Unless it is false, the call waits for a person's approval.
    pub approval: Option<String>,
    /// With `approval`: whether someone else must give it. By default, as for the tool.
    pub second_person: Option<bool>,
    /// Tells the model why its call was refused.
    pub message: Option<String>,
}

/// A compiled rule.
#[derive(Debug)]
pub(crate) struct Condition {
    /// `allow`, `deny` or `approval`, then the expression.
    pub text: String,
    /// A rule that needs no arguments is decided for the list too, and hides its tools.
    pub reads_arguments: bool,
    rule: Rule,
    program: Program,
}

impl Condition {
    /// Whether it asks for an approval, and so never refuses or hides.
    pub fn asks(&self) -> bool {
        self.rule.approval.is_some()
    }

    fn evaluate(&self, caller: &Caller<'_>, context: &Context<'_, '_>) -> Option<bool> {
        // Leaving the groups out is not enough: `has(caller.groups)` would take that for none.
        if caller.groups_unknown && selections(self.program.expression()).contains(&("caller", "groups")) {
            return None;
        }
        match self.program.execute(context) {
            Ok(cel::Value::Bool(verdict)) => Some(verdict),
            _ => None,
        }
    }

    pub fn second_person(&self) -> Option<bool> {
        self.rule.second_person
    }

    /// One that fails to evaluate, or gives no boolean, asks.
    pub fn asks_about(&self, caller: &Caller<'_>, tool: &Tool, arguments: &Map<String, Value>) -> bool {
        let verdict = || self.evaluate(caller, &variables(caller, tool, arguments));
        self.asks() && !matches!(verdict(), Some(false))
    }

    /// Passes `conditions` in turn. One that fails to evaluate, or gives no boolean, refuses.
    pub fn check<'a>(
        conditions: impl Iterator<Item = &'a Arc<Self>>,
        caller: &Caller<'_>,
        tool: &Tool,
        arguments: &Map<String, Value>,
    ) -> Result<(), PolicyError> {
        let mut context = None;
        for condition in conditions.filter(|condition| !condition.asks()) {
            let context = context.get_or_insert_with(|| variables(caller, tool, arguments));
            let Rule { name, allow, message, .. } = &condition.rule;
            let usual = match condition.evaluate(caller, context) {
                Some(verdict) if verdict == allow.is_some() => continue,
                Some(_) => "a rule of this server forbids the call as it is.",
                // The library's error may quote an argument.
                _ => "a rule of this server could not be evaluated for the call, which forbids it.",
            };
            let rule = name.as_ref().unwrap_or(&condition.text).clone();
            return Err(PolicyError::Rule { rule, message: message.as_deref().unwrap_or(usual).to_owned() });
        }
        Ok(())
    }
}

/// Every rule, while tools are matched against them.
pub(crate) struct Conditions<'p>(Vec<Pending<'p>>);

struct Pending<'p> {
    key: String,
    condition: Arc<Condition>,
    tools: Selection<'p>,
    /// The arguments that the rule names, and those that its tools have.
    named: Vec<String>,
    known: BTreeSet<String>,
}

impl<'p> Conditions<'p> {
    pub fn new(rules: &'p [Rule]) -> Result<Self, CatalogError> {
        rules.iter().enumerate().map(|(index, rule)| compile(index, rule)).collect::<Result<_, _>>().map(Self)
    }

    pub fn read_arguments_of(&self, tool: &OperationInfo) -> bool {
        self.0
            .iter()
            .any(|it| it.condition.reads_arguments && (it.tools.is_empty() || it.tools.matches(tool)))
    }

    /// Those that cover `tool`.
    pub fn on(&mut self, tool: &OperationInfo, infos: &[ArgumentInfo]) -> Vec<Arc<Condition>> {
        let mut conditions = Vec::new();
        // Approval is for tools. A resource is held by the tool behind it.
        let is_tool = tool.kind.feature().is_none();
        for pending in self.0.iter_mut().filter(|pending| is_tool || !pending.condition.asks()) {
            if pending.tools.is_empty() || pending.tools.find(tool).is_some() {
                pending.known.extend(infos.iter().map(|argument| argument.name.clone()));
                conditions.push(Arc::clone(&pending.condition));
            }
        }
        conditions
    }

    pub fn finish(self, tools: &[&str]) -> Result<(), CatalogError> {
        for Pending { key, tools: selection, named, known, .. } in self.0 {
            selection.finish(tools)?;
            if let Some(name) = named.iter().find(|name| !known.contains(*name)) {
                let nearest = suggestion(name, known.iter().map(String::as_str));
                return Err(CatalogError::config(
                    key,
                    format!("none of its tools has an argument `{name}`{nearest}"),
                ));
            }
        }
        Ok(())
    }
}

fn compile(index: usize, rule: &Rule) -> Result<Pending<'_>, CatalogError> {
    let (effect, expression) = match (&rule.allow, &rule.deny, &rule.approval) {
        (Some(expression), None, None) => ("allow", expression),
        (None, Some(expression), None) => ("deny", expression),
        (None, None, Some(expression)) => ("approval", expression),
        _ => {
            return Err(CatalogError::config(
                format!("rules.{index}"),
                "give one of `allow`, `deny` and `approval`",
            ));
        }
    };
    if rule.second_person.is_some() && rule.approval.is_none() {
        return Err(CatalogError::config(
            format!("rules.{index}.second_person"),
            "it goes only with `approval`",
        ));
    }
    let by_whom = rule.second_person.map(|is_set| format!(" (second_person = {is_set})")).unwrap_or_default();
    let key = format!("rules.{index}.{effect}");
    let program = LANGUAGE.compile(expression).map_err(|cause| CatalogError::config(key.clone(), cause))?;
    let named = check_names(&program).map_err(|cause| CatalogError::config(key.clone(), cause))?;
    let condition = Condition {
        text: format!("{effect} {}{by_whom}", expression.trim()),
        reads_arguments: program.references().has_variable("args"),
        rule: rule.clone(),
        program,
    };
    let tools = Selection::new(format!("rules.{index}.tools"), &rule.tools)?;
    Ok(Pending { key, condition: Arc::new(condition), tools, named, known: BTreeSet::new() })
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
    for (variable, field) in selections(program.expression()) {
        match variable {
            "caller" => known("attribute", field, &attributes)?,
            "tool" => known("field of `tool` called", field, &TOOL_FIELDS)?,
            "args" => arguments.push(field.to_owned()),
            _ => {}
        }
    }
    Ok(arguments)
}

/// Each `variable.field` and `variable["field"]` in an expression.
fn selections(expression: &IdedExpr) -> Vec<(&str, &str)> {
    let (mut found, mut pending) = (Vec::new(), vec![expression]);
    while let Some(IdedExpr { expr, .. }) = pending.pop() {
        match expr {
            Expr::Select(select) => match &select.operand.expr {
                Expr::Ident(variable) => found.push((variable.as_str(), select.field.as_str())),
                _ => pending.push(&select.operand),
            },
            Expr::Call(call) => {
                if let [operand, index] = call.args.as_slice()
                    && let (Expr::Ident(variable), Expr::Literal(LiteralValue::String(field))) =
                        (&operand.expr, &index.expr)
                    && call.func_name == cel::common::ast::operators::INDEX
                {
                    found.push((variable, field.inner()));
                }
                pending.extend(call.args.iter().chain(call.target.as_deref()));
            }
            Expr::Comprehension(repeat) => pending.extend([&repeat.iter_range, &repeat.loop_step]),
            Expr::List(list) => pending.extend(&list.elements),
            Expr::Map(map) => pending.extend(map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => Some(&entry.value),
                EntryExpr::StructField(_) => None,
            })),
            _ => {}
        }
    }
    found
}

/// An attribute that the caller lacks is left out, so that a rule which reads it fails.
fn variables(caller: &Caller<'_>, tool: &Tool, arguments: &Map<String, Value>) -> Context<'static, 'static> {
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
    context.add_variable_from_value("args", object(arguments));
    context
}

fn object(fields: &Map<String, Value>) -> cel::Value {
    fields.iter().map(|(name, field)| (name.as_str(), value(field))).collect::<HashMap<_, _>>().into()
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
        Value::Object(fields) => object(fields),
    }
}
