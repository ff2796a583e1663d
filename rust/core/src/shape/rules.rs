//! The keywords that test a value without giving it a form: `not`, `if`, `contains` and their kin.

use serde_json::Value;

use super::build::Builder;
use super::conjunction::Part;
use super::{ANY, Logic, ShapeId};
use crate::schema::keywords::{self, Keywords};
use crate::schema::{Budget, prose};

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    /// For documents and messages.
    pub schema: Keywords,
    /// Replaces the phrase that would be made from `schema`.
    pub phrase: Option<&'static str>,
    pub logic: Logic<Test>,
}

/// As in JSON Schema, a test for arrays or objects passes every value of another kind.
#[derive(Debug, Clone)]
pub(crate) enum Test {
    Fits(ShapeId),
    IsObject,
    Requires(Vec<String>),
    Contains {
        item: ShapeId,
        min: usize,
        max: usize,
    },
    Patterned(Patterned),
    Names(ShapeId),
    Listed(Vec<Value>),
    Constraint(String, Value),
    /// The `jsonschema` crate decides, from the rule's schema.
    Delegated,
}

/// `patternProperties`, with the keywords beside it.
#[derive(Debug, Clone)]
pub(crate) struct Patterned {
    pub patterns: Vec<(String, ShapeId)>,
    /// For keys that match no pattern and are not `named`.
    pub rest: ShapeId,
    pub named: Vec<String>,
}

impl Rule {
    /// A rule that is left to the `jsonschema` crate.
    pub(crate) fn new(schema: Keywords) -> Self {
        Self::of(schema, Logic::Test(Test::Delegated))
    }

    pub(crate) fn of(schema: Keywords, logic: Logic<Test>) -> Self {
        Self { schema, phrase: None, logic }
    }

    pub(crate) fn constraint(keyword: &str, value: &Value) -> Self {
        let test = Test::Constraint(keyword.into(), value.clone());
        Self::of(keywords::object([(keyword, value.clone())]), Logic::Test(test))
    }

    pub(crate) fn phrase(&self) -> String {
        self.phrase.map_or_else(|| prose::rule(&self.schema), str::to_owned)
    }
}

fn requires<'v>(names: impl IntoIterator<Item = &'v str>) -> Logic<Test> {
    Logic::Test(Test::Requires(names.into_iter().map(str::to_owned).collect()))
}

fn requires_listed(names: &Value) -> Logic<Test> {
    requires(names.as_array().into_iter().flatten().filter_map(Value::as_str))
}

impl<'s> Builder<'s> {
    pub(super) fn take_rules(&mut self, part: Part<'s>, rules: &mut Vec<Rule>) {
        for (keyword, value) in part.keywords {
            let keyword = keyword.as_str();
            rules.push(match keyword {
                "not" | "dependentRequired" | "dependentSchemas" => self.rule(keyword, value),
                "if" => {
                    let group = ["if", "then", "else"];
                    let parts = group.map(|keyword| part.get(keyword).map_or(Logic::TRUE, |part| self.logic(part)));
                    Rule::of(self.copy(part, &group), Logic::If(Box::new(parts)))
                }
                "contains" => {
                    let min = part.get("minContains").map_or(1, keywords::count);
                    let max = part.get("maxContains").map_or(usize::MAX, keywords::count);
                    let test = Test::Contains { item: self.tested(value), min, max };
                    Rule::of(self.copy(part, &["contains", "minContains", "maxContains"]), Logic::Test(test))
                }
                "patternProperties" => self.patterned(part, value),
                // These depend on everything beside them.
                "unevaluatedProperties" | "unevaluatedItems" => {
                    let asserting = part.keywords.keys().map(String::as_str).filter(|own| keywords::asserts(own));
                    let schema = self.copy(part, &asserting.collect::<Vec<_>>());
                    let phrase = (*value == false).then_some("nothing beyond the declared keys and items");
                    Rule { phrase, ..Rule::new(schema) }
                }
                _ => continue,
            });
        }
    }

    /// The rule of a keyword that depends on no other.
    pub(super) fn rule(&mut self, keyword: &str, value: &'s Value) -> Rule {
        self.shapes.budget.spend(Budget::of_copy(value));
        Rule::of(keywords::object([(keyword, value.clone())]), self.keyword_logic(keyword, value))
    }

    fn copy(&mut self, part: Part<'s>, group: &[&str]) -> Keywords {
        let present = group.iter().filter_map(|&keyword| Some((keyword, part.get(keyword)?)));
        let paid = present.inspect(|(_, value)| self.shapes.budget.spend(Budget::of_copy(value)));
        paid.map(|(keyword, value)| (keyword.to_owned(), value.clone())).collect()
    }

    fn patterned(&mut self, part: Part<'s>, by_pattern: &'s Value) -> Rule {
        let mut schema = self.copy(part, &["patternProperties", "additionalProperties"]);
        let (rest, properties) = (part.get("additionalProperties"), part.get("properties").and_then(Value::as_object));
        let named: Vec<String> = rest.and(properties).into_iter().flat_map(Keywords::keys).cloned().collect();
        self.shapes.budget.spend(named.len() * Budget::ENTRY);
        if rest.and(properties).is_some() {
            schema.insert("properties".into(), named.iter().map(|name| (name.clone(), true)).collect());
        }
        let patterns = by_pattern.as_object().into_iter().flatten();
        let patterns = patterns.map(|(pattern, schema)| (pattern.clone(), self.tested(schema))).collect();
        let rest = rest.map_or(ANY, |rest| self.tested(rest));
        Rule::of(schema, Logic::Test(Test::Patterned(Patterned { patterns, rest, named })))
    }

    /// A subschema that only says which keys are given stays a formula, which needs no second look at the value.
    fn logic(&mut self, schema: &'s Value) -> Logic<Test> {
        let Value::Object(keywords) = schema else { return if *schema == true { Logic::TRUE } else { Logic::FALSE } };
        let asserting = keywords.iter().filter(|(keyword, _)| keywords::asserts(keyword));
        let is_formula = asserting.clone().all(|(keyword, value)| match keyword.as_str() {
            "type" => value == "object",
            keyword => matches!(keyword, "required" | "not" | "allOf" | "anyOf" | "oneOf" | "dependentRequired"),
        });
        if !is_formula {
            return Logic::Test(Test::Fits(self.tested(schema)));
        }
        Logic::All(asserting.map(|(keyword, value)| self.keyword_logic(keyword, value)).collect())
    }

    fn keyword_logic(&mut self, keyword: &str, value: &'s Value) -> Logic<Test> {
        let mut members = || value.as_array().into_iter().flatten().map(|member| self.logic(member)).collect();
        match keyword {
            "allOf" => Logic::All(members()),
            "anyOf" => Logic::Any(members()),
            "oneOf" => Logic::ExactlyOne(members()),
            "not" => Logic::Not(Box::new(self.logic(value))),
            "type" => Logic::Test(Test::IsObject),
            "required" => requires_listed(value),
            "propertyNames" => Logic::Test(Test::Names(self.tested(value))),
            "dependentRequired" | "dependentSchemas" => {
                let dependencies = value.as_object().into_iter().flatten().map(|(name, needs)| {
                    let needs = if needs.is_array() { requires_listed(needs) } else { self.logic(needs) };
                    requires([name.as_str()]).implies(needs)
                });
                Logic::Test(Test::IsObject).implies(Logic::All(dependencies.collect()))
            }
            _ => Logic::Test(Test::Delegated),
        }
    }

    /// One shape for each subschema, however many conjunctions its rule is a part of.
    fn tested(&mut self, schema: &'s Value) -> ShapeId {
        if let Some(&id) = self.tested.get(&std::ptr::from_ref(schema)) {
            return id;
        }
        let id = self.shape_of([schema]);
        self.tested.insert(schema, id);
        id
    }
}
