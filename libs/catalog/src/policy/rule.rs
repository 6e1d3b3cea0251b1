//! Allow, deny and approval rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::expression::{Expression, variables};
use super::selector::Selection;
use super::{ArgumentInfo, Caller, PolicyError, Selector};
use crate::operation::OperationInfo;
use crate::text::suggestion;
use crate::{CatalogError, Tool};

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
    expression: Expression,
}

impl Condition {
    /// Whether it asks for an approval, and so never refuses or hides.
    pub fn asks(&self) -> bool {
        self.rule.approval.is_some()
    }

    pub fn second_person(&self) -> Option<bool> {
        self.rule.second_person
    }

    /// One that fails to evaluate, or gives no boolean, asks.
    pub fn asks_about(&self, caller: &Caller<'_>, tool: &Tool, arguments: &Map<String, Value>) -> bool {
        let context = || variables(caller, tool, arguments, |of, name| self.expression.may_read(of, name));
        let verdict = || self.expression.evaluate(caller, &context());
        self.asks() && !matches!(verdict(), Some(false))
    }

    /// Passes `conditions` in turn. One that fails to evaluate, or gives no boolean, refuses.
    pub fn check<'a>(
        conditions: impl Iterator<Item = &'a Arc<Self>> + Clone,
        caller: &Caller<'_>,
        tool: &Tool,
        arguments: &Map<String, Value>,
    ) -> Result<(), PolicyError> {
        let (conditions, mut context) = (conditions.filter(|condition| !condition.asks()), None);
        let is_read = |of: &str, name: &str| conditions.clone().any(|it| it.expression.may_read(of, name));
        for condition in conditions.clone() {
            let context = context.get_or_insert_with(|| variables(caller, tool, arguments, is_read));
            let Rule { name, allow, message, .. } = &condition.rule;
            let usual = match condition.expression.evaluate(caller, context) {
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
    /// The arguments that its tools have.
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
        for Pending { key, tools: selection, condition, known } in self.0 {
            selection.finish(tools)?;
            if let Some(name) = condition.expression.fields_of("args").find(|name| !known.contains(*name)) {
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
    let (effect, text) = match (&rule.allow, &rule.deny, &rule.approval) {
        (Some(text), None, None) => ("allow", text),
        (None, Some(text), None) => ("deny", text),
        (None, None, Some(text)) => ("approval", text),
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
    let expression = Expression::compile(text).map_err(|cause| CatalogError::config(key.clone(), cause))?;
    let condition = Condition {
        text: format!("{effect} {}{by_whom}", text.trim()),
        reads_arguments: expression.reads_arguments(),
        rule: rule.clone(),
        expression,
    };
    let tools = Selection::new(format!("rules.{index}.tools"), &rule.tools)?;
    Ok(Pending { key, condition: Arc::new(condition), tools, known: BTreeSet::new() })
}
