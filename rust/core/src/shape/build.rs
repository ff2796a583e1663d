//! A normal schema into shapes.

use std::borrow::Cow;

use ahash::AHashMap;
use serde_json::Value;

use super::assertions::{described_kinds, take_constraints};
use super::conjunction::{Conjunction, Part};
use super::{ANY, Choice, Form, Kinds, Logic, NEVER, Rule, Shape, ShapeId, Shapes, Test, Union, binding};
use crate::limits;
use crate::schema::keywords::{self, BINDING, Keywords, Role};
use crate::schema::{Budget, Document, Pattern, SchemaError, ValueSet, definition};

/// The shapes of a document, and its root.
pub(crate) fn build(document: &Document) -> Result<(Shapes<'_>, ShapeId), SchemaError> {
    crate::stack::with_room(|| build_all(document))
}

fn build_all(document: &Document) -> Result<(Shapes<'_>, ShapeId), SchemaError> {
    let mut shapes = Shapes::new(document.budget);
    let Some(root) = document.normal() else {
        let whole = Rule { phrase: Some("a value that satisfies the schema"), ..Rule::new(Keywords::new()) };
        let root = shapes.push(Shape { rules: vec![whole], ..Shape::default() });
        return Ok((shapes, root));
    };
    let (known, tested, pending, exclusive) = Default::default();
    let mut builder = Builder { root, document, shapes, known, tested, pending, exclusive };
    let root = builder.shape_of([root]);
    // A work list, because a chain of definitions can be longer than any stack.
    while let Some((id, conjunction)) = builder.pending.pop() {
        builder.fill(id, &conjunction);
        builder.shapes.budget.check("once its allOf and unions are merged")?;
    }
    builder.keep_exclusive();
    builder.shapes.budget.check("once its allOf and unions are merged")?;
    Ok((builder.shapes, root))
}

pub(super) struct Builder<'s> {
    pub root: &'s Value,
    document: &'s Document,
    pub shapes: Shapes<'s>,
    known: AHashMap<Vec<usize>, ShapeId>,
    /// The subschemas of rules.
    pub tested: AHashMap<*const Value, ShapeId>,
    pending: Vec<(ShapeId, Conjunction<'s>)>,
    /// The unions that came from `oneOf`.
    exclusive: Vec<(ShapeId, &'s Value)>,
}

impl<'s> Builder<'s> {
    /// The shape of the values that satisfy all of `schemas`. It is filled in later.
    pub(super) fn shape_of(&mut self, schemas: impl IntoIterator<Item = &'s Value>) -> ShapeId {
        let mut schemas = schemas.into_iter().filter(|schema| **schema != Value::Bool(true));
        match (schemas.next(), schemas.next()) {
            (None, _) => ANY,
            (Some(only), None) => self.single(only, None),
            (Some(first), Some(second)) => {
                self.merged(Conjunction::default(), [first, second].into_iter().chain(schemas))
            }
        }
    }

    pub(super) fn single(&mut self, schema: &'s Value, name: Option<&'s str>) -> ShapeId {
        let Value::Object(keywords) = schema else { return if *schema == Value::Bool(false) { NEVER } else { ANY } };
        let part = Part { keywords, inherited: false };
        let mut asserting = keywords.iter().filter(|(keyword, _)| keywords::asserts(keyword));
        let target = match (asserting.next(), asserting.next()) {
            (Some((keyword, reference)), None) if keyword == "$ref" => {
                definition(self.root, reference).map(|(name, target)| (target, Some(name)))
            }
            (Some((keyword, Value::Array(members))), None) if keyword == "allOf" && members.len() == 1 => {
                Some((&members[0], None))
            }
            _ => None,
        };
        let Some((target, target_name)) = target else {
            if self.shapes.budget.is_spent() {
                return NEVER;
            }
            let mut conjunction = Conjunction { definition: name, ..Conjunction::default() };
            conjunction.add(self.root, schema);
            return self.intern(conjunction, Some(schema));
        };
        let target = self.single(target, target_name.or(name));
        if keywords.len() == 1 {
            return target;
        }
        let mut alias = Shape { source: Some(schema), ..Shape::of(Form::Alias(target)) };
        self.take_annotations(part, &mut alias);
        self.shapes.push(alias)
    }

    fn merged(&mut self, mut conjunction: Conjunction<'s>, schemas: impl IntoIterator<Item = &'s Value>) -> ShapeId {
        if self.shapes.budget.is_spent() {
            return NEVER;
        }
        schemas.into_iter().for_each(|schema| conjunction.add(self.root, schema));
        self.intern(conjunction, None)
    }

    fn intern(&mut self, conjunction: Conjunction<'s>, source: Option<&'s Value>) -> ShapeId {
        let keywords: usize = conjunction.parts.iter().map(|part| 4 + part.keywords.len()).sum();
        self.shapes.budget.spend(keywords * Budget::STEP);
        if conjunction.is_empty_set {
            return NEVER;
        }
        // Only a reference leads to the same subschemas twice.
        let identity = conjunction.definition.map(|_| conjunction.identity());
        if let Some(&id) = identity.as_ref().and_then(|identity| self.known.get(identity)) {
            return id;
        }
        let id = self.shapes.push(Shape { source, name: conjunction.definition, ..Shape::default() });
        self.known.extend(identity.map(|identity| (identity, id)));
        self.pending.push((id, conjunction));
        id
    }

    pub(super) fn union_of(&mut self, members: Vec<ShapeId>) -> ShapeId {
        match members[..] {
            [only] => only,
            _ => self.shapes.push(Shape::of(Form::Union(Union { members, ..Union::default() }))),
        }
    }

    fn take_annotations(&self, part: Part<'s>, shape: &mut Shape<'s>) {
        for (keyword, value) in part.keywords {
            if keywords::role(keyword) == Role::Annotation && shape.keyword(keyword).is_none() {
                shape.keywords.push((keyword, value));
            } else if self.document.options.bound && keyword == BINDING {
                shape.binding.get_or_insert_default().absorb(value);
            }
        }
    }

    fn fill(&mut self, id: ShapeId, conjunction: &Conjunction<'s>) {
        let mut shape = std::mem::take(&mut self.shapes[id]);
        let mut union = None;
        for &part in conjunction.parts.iter().filter(|part| !part.inherited) {
            self.take_annotations(part, &mut shape);
            if self.shapes.budget.is_spent() {
                break;
            }
            self.take_rules(part, &mut shape.rules);
            for keyword in ["anyOf", "oneOf"] {
                let Some(members) = part.get(keyword) else { continue };
                if union.is_none() && self.adds_structure(members, conjunction) {
                    union = Some(members);
                    self.exclusive.extend((keyword == "oneOf").then_some((id, members)));
                } else {
                    shape.rules.push(self.rule(keyword, members));
                }
            }
        }
        match union {
            Some(members) => shape.form = self.distribute(members, conjunction),
            None => self.fill_by_type(conjunction, &mut shape),
        }
        self.shapes[id] = shape;
    }

    /// Whether the members of a union say more about the form than the object beside it. If not, it is only a rule.
    fn adds_structure(&self, members: &'s Value, beside: &Conjunction<'s>) -> bool {
        let is_declared = |name: &String| beside.values("properties").any(|properties| properties.get(name).is_some());
        let is_leaf = |schema: &Value| {
            schema.as_object().is_none_or(|map| {
                !map.contains_key("$ref") && !map.contains_key(BINDING) && keywords::children(map).next().is_none()
            })
        };
        let only_refines = |member: &'s Value| {
            let mut opened = Conjunction::default();
            opened.add(self.root, member);
            opened.values("anyOf").chain(opened.values("oneOf")).next().is_none()
                && opened
                    .values("properties")
                    .filter_map(Value::as_object)
                    .flatten()
                    .all(|(name, schema)| is_declared(name) && is_leaf(schema))
                && opened
                    .values("required")
                    .filter_map(Value::as_array)
                    .flatten()
                    .all(|name| matches!(name, Value::String(name) if is_declared(name)))
        };
        beside.values("properties").next().is_none() || !members.as_array().into_iter().flatten().all(only_refines)
    }

    /// A union whose members each take in what stands beside it.
    fn distribute(&mut self, members: &'s Value, beside: &Conjunction<'s>) -> Form<'s> {
        let shapes_members = |part: &&Part<'s>| {
            part.keywords.iter().any(|(keyword, value)| match keywords::role(keyword) {
                // Another union or a condition may bring in keys, which a closed member must list.
                _ if matches!(keyword.as_str(), "anyOf" | "oneOf" | "then" | "else" | "dependentSchemas") => {
                    !std::ptr::eq(value, members) && !beside.is_member_of(value)
                }
                Role::Structure => !matches!(keyword.as_str(), "allOf" | "$ref"),
                role => matches!(role, Role::Constraint(_)),
            })
        };
        let parts = beside.parts.iter().filter(shapes_members).map(|&part| Part { inherited: true, ..part });
        let unions = beside.unions.iter().copied().chain([members]).collect();
        let inherited = Conjunction { parts: parts.collect(), unions, ..Conjunction::default() };
        let patterns = inherited.values("pattern").filter_map(|source| self.document.pattern(source.as_str()?).ok());
        let patterns: Vec<_> = patterns.collect();
        let members = members.as_array().map_or(&[][..], Vec::as_slice);
        self.shapes.budget.spend(members.len() * (1 + patterns.len()) * Budget::STEP);
        let is_spent = self.shapes.budget.is_spent();
        let possible =
            members.iter().filter(|member| !is_spent && !patterns.iter().any(|pattern| rules_out(pattern, member)));
        let members = possible.map(|member| {
            if inherited.parts.is_empty() { self.shape_of([member]) } else { self.merged(inherited.clone(), [member]) }
        });
        let members: Vec<_> = members.collect();
        if members.is_empty() { Form::Never } else { Form::Union(Union { members, ..Union::default() }) }
    }

    fn fill_by_type(&mut self, conjunction: &Conjunction<'s>, shape: &mut Shape<'s>) {
        let declared = conjunction.values("type").map(Kinds::declared).reduce(|left, right| left & right);
        let mut kinds = declared.unwrap_or(Kinds::ALL);
        let mut choices = self.choices(conjunction, kinds);
        if let Some(listed) = &choices {
            kinds = listed.iter().fold(Kinds::NONE, |kinds, choice| kinds | Kinds::of(&choice.declared));
            if kinds.meets(Kinds::ARRAY | Kinds::OBJECT) {
                let values: Vec<_> = listed.iter().map(|choice| choice.declared.clone().into_owned()).collect();
                let schema = keywords::object([("enum", values.clone().into())]);
                shape.rules.push(Rule::of(schema, Logic::Test(Test::Listed(values))));
                choices = None;
            }
        }
        if let Some(mut choices) = choices {
            choices.retain(|choice| !choice.declared.is_null());
            return match (choices.is_empty(), kinds.meets(Kinds::NULL)) {
                (true, nullable) => shape.form = if nullable { Form::Null } else { Form::Never },
                (false, false) => fill_choice(conjunction, choices, kinds, shape),
                (false, true) => {
                    let mut listed = Shape::default();
                    fill_choice(conjunction, choices, kinds, &mut listed);
                    let members = [listed, Shape::of(Form::Null)].map(|member| self.shapes.push(member));
                    shape.form = Form::Union(Union { members: members.into(), ..Union::default() });
                }
            };
        }
        let mut types = kinds.types().map(|(_, kinds)| kinds);
        match (types.next(), types.next()) {
            (None, _) => shape.form = Form::Never,
            (Some(only), None) => self.fill_kind(conjunction, only, shape),
            _ if declared.is_none() && kinds == Kinds::ALL && described_kinds(conjunction) == Kinds::NONE => {}
            _ => {
                let mut union = Union { untyped: declared.is_none() && kinds == Kinds::ALL, ..Union::default() };
                for (_, kind) in kinds.types() {
                    let mut member = Shape::default();
                    self.fill_kind(conjunction, kind, &mut member);
                    union.members.push(self.shapes.push(member));
                    if union.untyped && described_kinds(conjunction) == kind && kind.meets(Kinds::ARRAY | Kinds::OBJECT)
                    {
                        union.implied = union.members.last().copied();
                    }
                }
                shape.form = Form::Union(union);
            }
        }
    }

    fn fill_kind(&mut self, conjunction: &Conjunction<'s>, kind: Kinds, shape: &mut Shape<'s>) {
        take_constraints(conjunction, kind, shape);
        shape.form = match kind {
            Kinds::NULL => Form::Null,
            Kinds::BOOLEAN => Form::Boolean,
            Kinds::INTEGER => Form::Integer,
            Kinds::NUMBER => Form::Number,
            Kinds::STRING => Form::String,
            Kinds::ARRAY => Form::Array(self.array(conjunction, shape)),
            _ => Form::Object(self.object(conjunction, shape)),
        };
    }

    /// The values of the allowed `kinds` that every `enum` and `const` lists.
    fn choices(&mut self, conjunction: &Conjunction<'s>, kinds: Kinds) -> Option<Vec<Choice<'s>>> {
        let enums = conjunction.values("enum").filter_map(Value::as_array).map(Vec::as_slice);
        let mut lists = enums.chain(conjunction.values("const").map(std::slice::from_ref));
        let first = lists.next()?;
        let others: Vec<_> = lists.collect();
        self.shapes.budget.spend(others.iter().copied().flatten().chain(first).map(Budget::of_copy).sum());
        let others: Vec<_> = others.into_iter().map(ValueSet::of).collect();
        let hooks = conjunction
            .values(BINDING)
            .find_map(|binding| binding["members"].as_array())
            .filter(|_| self.document.options.bound);
        let allowed = first
            .iter()
            .enumerate()
            .filter(|(_, value)| kinds.meets(Kinds::of(value)) && others.iter().all(|list| list.contains(value)));
        let choice = |(position, value): (usize, &'s Value)| {
            let whole = value.as_number().filter(|number| number.is_f64() && !kinds.meets(Kinds::FRACTION));
            let whole =
                whole.and_then(|number| crate::json::number::exact_integer(number.as_str())?.to_string().parse().ok());
            let hook = hooks.and_then(|hooks| binding::hook(hooks.get(position)?));
            Choice {
                declared: whole.map_or(Cow::Borrowed(value), |whole| Cow::Owned(Value::Number(whole))),
                spelled: None,
                hook,
            }
        };
        Some(allowed.map(choice).collect())
    }

    /// `oneOf` is `anyOf` where no value can fit two members. Elsewhere a rule tells them apart.
    fn keep_exclusive(&mut self) {
        let mut steps = limits::PROOF_STEPS;
        for (id, members) in std::mem::take(&mut self.exclusive) {
            let Form::Union(union) = &self.shapes[id].form else { continue };
            if self.shapes.budget.is_spent() || self.shapes.all_disjoint(&union.members, &mut steps) {
                continue;
            }
            let logic = Logic::ExactlyOne(union.members.iter().map(|&id| Logic::Test(Test::Fits(id))).collect());
            let phrase = Some("a value that fits exactly one of the alternatives");
            self.shapes.budget.spend(Budget::of_copy(members));
            self.shapes[id].rules.push(Rule { schema: keywords::object([("oneOf", members.clone())]), phrase, logic });
        }
    }
}

/// Whether `member` is one short string that `pattern` does not match. A long list of those is an enum with descriptions.
fn rules_out(pattern: &Pattern, member: &Value) -> bool {
    let Some(part) = member.as_object().map(|keywords| Part { keywords, inherited: false }) else { return false };
    let listed = part.get("enum").and_then(Value::as_array).filter(|listed| listed.len() == 1).map(|listed| &listed[0]);
    let text = listed.or_else(|| part.get("const")).and_then(Value::as_str).filter(|text| text.len() <= 64);
    text.is_some_and(|text| !pattern.backtracks() && matches!(pattern.is_match(text, &mut 0), Ok(false)))
}

fn fill_choice<'s>(conjunction: &Conjunction<'s>, choices: Vec<Choice<'s>>, kinds: Kinds, shape: &mut Shape<'s>) {
    take_constraints(conjunction, kinds, shape);
    shape.form = Form::Choice(choices);
}
