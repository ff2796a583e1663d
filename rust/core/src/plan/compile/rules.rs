//! The rules of a shape. Those that an object can test in its own pass go there, and the others around the node.

use ahash::AHashSet;
use serde_json::Value;

use super::Compiler;
use crate::json::{Key, Kind};
use crate::plan::{Bounds, Choices, Divisor, KeyTest, Node, Object, Patterned, Rule, Ruled, Test};
use crate::schema::{Budget, Fallback, SchemaError, keywords};
use crate::shape::{self, ANY, Assembly, Form, Kinds, Logic, Shape};

/// The shape's rules, and the constraints that no node checks, each with the code of its issue.
fn rules_of(shape: &Shape<'_>) -> Vec<(&'static str, shape::Rule)> {
    let constraints = shape.keywords.iter().filter_map(|&(keyword, value)| {
        let code = match keyword {
            "multipleOf" => "multiple_of",
            "uniqueItems" => "repeated_item",
            "minProperties" => "too_short",
            "maxProperties" => "too_long",
            _ => return None,
        };
        Some((code, shape::Rule::constraint(keyword, value)))
    });
    constraints.chain(shape.rules.iter().map(|rule| ("rule", rule.clone()))).collect()
}

fn key_count(keyword: &str, value: &Value) -> Option<(usize, usize)> {
    match keyword {
        "minProperties" => Some((keywords::count(value), usize::MAX)),
        "maxProperties" => Some((0, keywords::count(value))),
        _ => None,
    }
}

/// The rule as it applies to `object`, if the keys alone decide it.
fn on_keys(logic: &Logic<shape::Test>, object: &shape::Object<'_>) -> Option<Logic<KeyTest>> {
    let bit = |name: &String| Some(1 << object.properties.iter().take(64).position(|own| own.name == *name)?);
    let replace = |test: &shape::Test| match test {
        shape::Test::IsObject => Some(Logic::TRUE),
        shape::Test::Requires(names) => {
            Some(Logic::Test(KeyTest::Given(names.iter().try_fold(0, |all, name| Some(all | bit(name)?))?)))
        }
        shape::Test::Constraint(keyword, value) => {
            key_count(keyword, value).map(|(min, max)| Logic::Test(KeyTest::Count { min, max }))
        }
        _ => None,
    };
    logic.expand(&mut |test| replace(test).ok_or(())).ok()
}

/// The node that reads objects, in the node of a shape that has a `sole_object`.
fn object_in(node: &mut Node) -> Option<&mut Object> {
    match node {
        Node::Object(object) => Some(object),
        Node::Nullable(inner) => object_in(inner),
        Node::Ruled(ruled) => object_in(&mut ruled.inner),
        Node::Union(union) => object_in(&mut union.members[*union.by_kind[Kind::Object as usize].first()?]),
        _ => None,
    }
}

impl<'a, 's> Compiler<'a, 's> {
    pub(super) fn with_rules(&mut self, shape: &'a Shape<'s>, mut node: Node) -> Result<Node, SchemaError> {
        let mut rules = Vec::new();
        for (code, mut rule) in rules_of(shape) {
            if self.document.options.bound
                && let Value::Object(published) = self.document.publish(&rule.schema.clone().into())
            {
                rule.schema = published;
            }
            let message = message(&rule);
            if let (Some(declared), Some(object)) = (self.sole_object(shape), object_in(&mut node)) {
                if let Some(logic) = on_keys(&rule.logic, declared) {
                    object.key_rules.get_or_insert_default().rules.push(Rule { logic, code, message: message.clone() });
                    // What is left of the rule is its verdict on values that are no objects.
                    if rule.logic.holds(&mut |test| Ok::<_, ()>(!matches!(test, shape::Test::IsObject))) == Ok(false) {
                        rules.push(Rule { logic: Logic::Test(Test::Is(Kind::Object)), code, message });
                    }
                    continue;
                }
                if let Logic::Test(shape::Test::Patterned(patterned)) = &rule.logic
                    && object.key_rules.as_ref().is_none_or(|rules| rules.patterned.is_none())
                    && !self.document.options.bound
                    && declared.rest == ANY
                {
                    self.pattern_fields(patterned, declared, object, &message)?;
                    object.takes_any_key = false;
                    object.key_rules.get_or_insert_default().patterned = Some(self.patterned(patterned)?);
                    continue;
                }
            }
            rules.push(Rule { logic: rule.logic.expand(&mut |test| self.test(test, &rule))?, code, message });
        }
        if matches!(node, Node::Object(_)) {
            rules.retain(|rule| !matches!(rule.logic, Logic::Test(Test::Is(Kind::Object))));
        }
        let is_exclusive = match (&shape.form, shape.rules.last().map(|rule| &rule.logic)) {
            (Form::Union(union), Some(Logic::ExactlyOne(parts)))
                if shape.origin.is_none() && union.members.len() == parts.len() =>
            {
                parts
                    .iter()
                    .zip(&union.members)
                    .all(|(part, member)| matches!(part, Logic::Test(shape::Test::Fits(id)) if id == member))
            }
            _ => false,
        };
        Ok(if rules.is_empty() { node } else { Node::Ruled(Box::new(Ruled { inner: node, rules, is_exclusive })) })
    }

    /// The one form in which `shape` takes an object, if that has a key on the wire for each declared key.
    fn sole_object(&self, shape: &'a Shape<'s>) -> Option<&'a shape::Object<'s>> {
        let shapes = self.shapes;
        if shape.binding.as_ref().is_some_and(|binding| !binding.aliases.is_empty()) {
            return None;
        }
        match &shape.form {
            Form::Object(object) => {
                (object.assembly == Assembly::Object && object.overflow.is_none()).then_some(object)
            }
            Form::Union(union) => {
                let mut candidates = union.members.iter().filter(|&&member| {
                    shapes.kinds(member).meets(Kinds::OBJECT)
                        || matches!(shapes.form(member), Form::Pairs { .. } | Form::Embedded(_) | Form::Union(_))
                });
                let (&only, None) = (candidates.next()?, candidates.next()) else { return None };
                self.sole_object(&shapes[only])
            }
            _ => None,
        }
    }

    /// Adds to each field what the rule says of its key, which leaves only the other keys to be matched in a run.
    fn pattern_fields(
        &mut self,
        rule: &shape::Patterned,
        declared: &shape::Object<'s>,
        object: &mut Object,
        message: &str,
    ) -> Result<(), SchemaError> {
        let (shapes, named) = (self.shapes, rule.named.iter().map(String::as_str).collect::<AHashSet<_>>());
        for (property, field) in declared.properties.iter().zip(&mut object.fields) {
            let mut further = Vec::new();
            for (pattern, id) in &rule.patterns {
                further.extend(self.matches(&*self.document.pattern(pattern)?, &property.name)?.then_some(*id));
            }
            further.extend((further.is_empty() && !named.contains(&*property.name)).then_some(rule.rest));
            let own = shapes[property.shape].source;
            further.retain(|&id| id != ANY && (own.is_none() || shapes[id].source != own));
            self.budget.spend(further.len() * (Budget::ENTRY + message.len()));
            field.node = match (std::mem::replace(&mut field.node, Node::Any), &further[..]) {
                (node, []) => node,
                (Node::Any, &[only]) => self.shared(only),
                (inner, _) => {
                    let logic =
                        Logic::All(further.iter().map(|&id| Logic::Test(Test::Fits(self.shared(id)))).collect());
                    let rules = vec![Rule { logic, code: "rule", message: message.into() }];
                    Node::Ruled(Box::new(Ruled { inner, rules, is_exclusive: false }))
                }
            };
        }
        Ok(())
    }

    fn patterned(&mut self, rule: &shape::Patterned) -> Result<Patterned, SchemaError> {
        let document = self.document;
        let patterns = rule.patterns.iter().map(|(pattern, id)| Ok((document.pattern(pattern)?, self.shared(*id))));
        Ok(Patterned { patterns: patterns.collect::<Result<_, SchemaError>>()?, rest: self.shared(rule.rest) })
    }

    fn test(&mut self, test: &shape::Test, rule: &shape::Rule) -> Result<Logic<Test>, SchemaError> {
        Ok(Logic::Test(match test {
            &shape::Test::Fits(id) => Test::Fits(self.shared(id)),
            shape::Test::IsObject => Test::Is(Kind::Object),
            shape::Test::Requires(names) => {
                return Ok(Logic::All(names.iter().map(|name| Logic::Test(Test::Has(Key::new(name)))).collect()));
            }
            &shape::Test::Contains { item, min, max } => Test::Contains { item: self.shared(item), min, max },
            shape::Test::Patterned(rule) => {
                Test::Patterned { by_key: self.patterned(rule)?, named: rule.named.iter().cloned().collect() }
            }
            &shape::Test::Names(id) => Test::Names(self.shared(id)),
            shape::Test::Listed(values) => Test::Listed(Box::new(Choices::new(values.iter().zip(0..), false))),
            shape::Test::Constraint(keyword, value) => return self.constraint(keyword, value),
            shape::Test::Delegated => Test::Delegated(Fallback::new(self.document, rule.schema.clone().into())),
        }))
    }

    fn constraint(&self, keyword: &str, value: &Value) -> Result<Logic<Test>, SchemaError> {
        Ok(match (keyword, value, key_count(keyword, value)) {
            (.., Some((min, max))) => Logic::Test(Test::KeyCount { min, max }),
            ("uniqueItems", ..) => Logic::Test(Test::Unique),
            ("multipleOf", Value::Number(divisor), _) => Logic::Test(Test::MultipleOf(Divisor::new(divisor))),
            _ => {
                let alone = Shape { keywords: vec![(keyword, value)], ..Shape::default() };
                let bounds = Bounds::new(&alone.keywords, self.document.options.formats);
                let (min, max) = Bounds::float_range(bounds.as_deref());
                let number = Node::Number { min, max, bounds, to_float: false };
                let when = |kind, node| Logic::Test(Test::Is(kind)).implies(Logic::Test(Test::Fits(node)));
                Logic::All(vec![when(Kind::String, self.string(&alone, None)?), when(Kind::Number, number)])
            }
        })
    }
}

fn message(rule: &shape::Rule) -> String {
    const LONGEST: usize = 400;
    let phrase = rule.phrase();
    let mut message: String = "expected ".chars().chain(phrase.chars().take(LONGEST)).collect();
    message.extend(phrase.chars().nth(LONGEST).map(|_| '…'));
    message
}
