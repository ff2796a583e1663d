//! Shapes into a plan.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;
use smallvec::SmallVec;

use super::choices::SEARCHED;
use super::{
    Array, Bounds, Choices, Codec, Constant, ConstantId, Field, Hook, Node, Object, Plan, Rule, Ruled, Tag, Text, Union,
};
use crate::json::{Key, Kind};
use crate::schema::keywords::{self, Role};
use crate::schema::{Document, Fallback, Format, Pattern, SchemaError};
use crate::shape::{self, Assembly, Choice, Form, Kinds, Presence, Property, Shape, ShapeId, Shapes};

pub(crate) fn compile(document: &Arc<Document>, shapes: &Shapes<'_>, root: ShapeId) -> Result<Plan, SchemaError> {
    let plan = Plan { allows_repeats: false, ..Plan::unconstrained() };
    let mut compiler = Compiler { document, shapes, plan, slots: AHashMap::new(), pending: Vec::new() };
    compiler.plan.root = compiler.inline(root)?;
    // A work list, because a chain of definitions can be longer than any stack.
    while let Some((slot, id)) = compiler.pending.pop() {
        compiler.plan.shared[slot] = compiler.inline(id)?;
    }
    let builds = |shape: &Shape<'_>| {
        shape.binding.as_ref().is_some_and(|binding| binding.class.is_some() || binding.foreign.is_some())
    };
    compiler.plan.always_builds = builds(&shapes[root]) || builds(&shapes[shapes.resolve(root)]);
    Ok(compiler.plan)
}

struct Compiler<'a, 's> {
    document: &'a Arc<Document>,
    shapes: &'a Shapes<'s>,
    plan: Plan,
    slots: AHashMap<ShapeId, usize>,
    pending: Vec<(usize, ShapeId)>,
}

impl<'s> Compiler<'_, 's> {
    fn node(&mut self, id: ShapeId) -> Result<Node, SchemaError> {
        if self.shapes[id].name.is_none() {
            return self.inline(id);
        }
        let slot = *self.slots.entry(id).or_insert_with(|| {
            self.pending.push((self.plan.shared.len(), id));
            self.plan.shared.push(Node::Never);
            self.plan.shared.len() - 1
        });
        Ok(Node::Ref(slot))
    }

    fn inline(&mut self, id: ShapeId) -> Result<Node, SchemaError> {
        let shape = &self.shapes[id];
        let codec = shape.binding.as_ref().and_then(|binding| binding.codec);
        let bounds = || Bounds::new(&shape.keywords, self.document.options.formats);
        let mut node = match &shape.form {
            Form::Any => Node::Any,
            Form::Never => Node::Never,
            Form::Null => Node::Null,
            Form::Boolean => Node::Boolean,
            Form::Integer => {
                let bounds = bounds();
                let (min, max) = Bounds::integer_range(bounds.as_deref());
                Node::Integer { min, max, bounds }
            }
            Form::Number => {
                let bounds = bounds();
                let (min, max) = Bounds::float_range(bounds.as_deref());
                Node::Number { min, max, bounds, to_float: codec == Some(Codec::Float) }
            }
            Form::String => self.string(shape, codec)?,
            Form::Choice(choices) => self.choices(shape, choices),
            Form::Array(array) => {
                let prefix = array.prefix.iter().map(|&id| self.node(id)).collect::<Result<_, _>>()?;
                Node::Array(Box::new(Array { prefix, rest: self.node(array.rest)?, min: array.min, max: array.max }))
            }
            Form::Object(object) => Node::Object(self.object(object, shape.binding.as_deref())?),
            Form::Pairs { key, value } => {
                let entry =
                    [("key", *key), ("value", *value)].map(|(name, id)| Property::new(name, id, Presence::Required));
                Node::Pairs(self.object(&shape::Object::closed(entry.into(), Assembly::Tuple), None)?)
            }
            Form::Union(union) => self.union(&union.members)?,
            Form::Alias(target) => self.node(*target)?,
            Form::Embedded(declared) => Node::Embedded(Box::new(self.node(*declared)?)),
        };
        let rules = self.rules(shape);
        if !rules.is_empty() {
            node = Node::Ruled(Box::new(Ruled { inner: node, rules }));
        }
        if let Some(binding) = &shape.binding {
            self.plan.calls_host |= binding.class.is_some() || binding.foreign.is_some() || !binding.calls.is_empty();
            node = binding.foreign.into_iter().fold(node, |inner, hook| Node::Foreign(Box::new(inner), hook));
            node = binding.calls.iter().fold(node, |inner, &hook| Node::Call(Box::new(inner), hook));
        }
        Ok(node)
    }

    /// The shape's rules, and the constraints that no node checks.
    fn rules(&self, shape: &Shape<'s>) -> Vec<Rule> {
        let constraints = shape.keywords.iter().filter_map(|&(keyword, value)| {
            let code = match keyword {
                "multipleOf" => "multiple_of",
                "uniqueItems" => "repeated_item",
                "minProperties" => "too_short",
                "maxProperties" => "too_long",
                _ => return None,
            };
            Some(self.rule(code, &shape::Rule::new(keywords::object([(keyword, value.clone())]))))
        });
        constraints.chain(shape.rules.iter().map(|rule| self.rule("rule", rule))).collect()
    }

    fn rule(&self, code: &'static str, rule: &shape::Rule) -> Rule {
        const LONGEST: usize = 400;
        let schema = self.document.publish(&rule.schema.clone().into());
        let phrase = shape::Rule { schema: schema.as_object().cloned().unwrap_or_default(), ..*rule }.phrase();
        let mut message: String = "expected ".chars().chain(phrase.chars().take(LONGEST)).collect();
        message.extend(phrase.chars().nth(LONGEST).map(|_| '…'));
        Rule { fallback: Fallback::new(self.document, schema), code, message }
    }

    fn string(&self, shape: &Shape<'s>, codec: Option<Codec>) -> Result<Node, SchemaError> {
        let min = shape.keyword("minLength").map_or(0, keywords::count);
        let max = shape.keyword("maxLength").map_or(usize::MAX, keywords::count);
        let pattern = shape.keyword("pattern").and_then(Value::as_str).map(Pattern::compile).transpose()?;
        // A codec reads more than its format allows. A host's hook needs its format checked whatever the options.
        let checks_format = codec.is_none() && (self.document.options.formats || shape.binding.is_some());
        let format = shape.keyword("format").and_then(Value::as_str).filter(|_| checks_format).and_then(Format::named);
        Ok(match (&pattern, format, codec) {
            (None, None, None) => Node::String { min, max },
            _ => Node::Text(Box::new(Text { min, max, pattern, format, codec })),
        })
    }

    fn constant(&mut self, json: Value, hook: Option<Hook>) -> ConstantId {
        self.plan.constants.push(Constant { json, hook });
        ConstantId(self.plan.constants.len() as u32 - 1)
    }

    /// Constraints beside an enum are settled here, by dropping the choices that break them.
    fn choices(&mut self, shape: &Shape<'s>, choices: &[Choice<'s>]) -> Node {
        let constraints =
            shape.keywords.iter().filter(|(keyword, _)| matches!(keywords::role(keyword), Role::Constraint(_)));
        let constraints: keywords::Keywords =
            constraints.map(|&(keyword, value)| (keyword.into(), value.clone())).collect();
        let fallback = (!constraints.is_empty()).then(|| Fallback::new(self.document, constraints.into()));
        let allowed =
            choices.iter().filter(|choice| fallback.as_ref().is_none_or(|fallback| fallback.accepts(&choice.declared)));
        let decodes = choices.iter().any(|choice| choice.spelled.is_some() || choice.hook.is_some());
        let numbered =
            allowed.map(|choice| (choice.wire(), self.constant(choice.declared.clone().into_owned(), choice.hook).0));
        Node::Choice(Box::new(Choices::new(numbered, decodes)))
    }

    fn field(&mut self, property: &Property<'s>, is_alias: bool) -> Result<Field, SchemaError> {
        let name = self.constant(property.name.as_ref().into(), None);
        Ok(Field {
            key: Key::new(property.wire_name()),
            node: self.node(property.shape)?,
            name,
            presence: property.presence,
            is_alias,
        })
    }

    fn object(
        &mut self,
        object: &shape::Object<'s>,
        binding: Option<&shape::Binding<'s>>,
    ) -> Result<Box<Object>, SchemaError> {
        let mut fields = SmallVec::<[Field; _]>::with_capacity(object.properties.len());
        for property in &object.properties {
            fields.push(self.field(property, false)?);
        }
        for &(alias, name) in binding.iter().flat_map(|binding| &binding.aliases) {
            if let (Some(own), None) = (object.properties.iter().find(|own| own.name == name), object.on_wire(alias)) {
                let presence = if own.presence == Presence::Required { Presence::Optional } else { own.presence };
                fields.push(self.field(&Property::new(alias, own.shape, presence), true)?);
            }
        }
        let by_name = || fields.iter().enumerate().map(|(index, field)| (field.key.name().to_owned(), index)).collect();
        Ok(Box::new(Object {
            required: fields.iter().filter(|field| field.presence == Presence::Required).count(),
            by_name: (fields.len() > SEARCHED).then(|| Box::new(by_name())),
            fields,
            class: binding.and_then(|binding| binding.class),
            assembly: object.assembly,
            renames: object.properties.iter().any(|property| property.renamed.is_some()),
            rest: if self.shapes.is_never(object.rest) { Node::Never } else { self.node(object.rest)? },
            keys: object.keys.map(|keys| self.node(keys)).transpose()?,
            forbidden: object.forbidden.iter().map(|name| name.to_string()).collect(),
        }))
    }

    fn union(&mut self, members: &[ShapeId]) -> Result<Node, SchemaError> {
        let is_null = |id: ShapeId| {
            matches!(self.shapes[id].form, Form::Null)
                && self.shapes[id].rules.is_empty()
                && self.shapes[id].binding.is_none()
        };
        match *members {
            [only] => return self.node(only),
            [other, null] | [null, other] if is_null(null) => return Ok(Node::Nullable(Box::new(self.node(other)?))),
            _ => {}
        }
        let kinds: Vec<Kinds> = members.iter().map(|&id| self.kinds_read(id)).collect();
        let by_kind = [Kind::Null, Kind::Boolean, Kind::Number, Kind::String, Kind::Array, Kind::Object, Kind::Other]
            .map(|kind| (0..members.len()).filter(|&position| kinds[position].meets(kind)).collect::<Vec<_>>());
        Ok(Node::Union(Box::new(Union {
            tag: self.tag(members, &by_kind[Kind::Object as usize]),
            members: members.iter().map(|&id| self.node(id)).collect::<Result<_, _>>()?,
            by_kind,
            kinds: kinds.into_iter().fold(Kinds::NONE, |all, kinds| all | kinds),
        })))
    }

    /// A decimal is a string in documents, but is also read from a number.
    fn kinds_read(&self, id: ShapeId) -> Kinds {
        let binding = self.shapes[self.shapes.resolve(id)].binding.as_ref();
        let is_decimal = binding.is_some_and(|binding| binding.codec == Some(Codec::Decimal));
        self.shapes.kinds(id) | if is_decimal { Kinds::NUMBER } else { Kinds::NONE }
    }

    fn tag(&self, members: &[ShapeId], objects: &[usize]) -> Option<Tag> {
        let object = |position: usize| match self.shapes.form(members[position]) {
            Form::Object(object) => Some(object),
            _ => None,
        };
        let &[first, _, ..] = objects else { return None };
        object(first)?.properties.iter().find_map(|candidate| {
            let mut seen = AHashSet::new();
            let mut tags = Vec::new();
            for &position in objects {
                let own = object(position)?
                    .on_wire(candidate.wire_name())
                    .filter(|own| own.presence == Presence::Required)?;
                let Form::Choice(choices) = self.shapes.form(own.shape) else { return None };
                for value in choices.iter().map(Choice::wire) {
                    // Floats have several spellings, so a set cannot tell whether two are the same.
                    (!value.is_f64() && seen.insert(value)).then(|| tags.push((value, position as u32)))?;
                }
            }
            Some(Tag { key: Key::new(candidate.wire_name()), choices: Choices::new(tags.into_iter(), false) })
        })
    }
}
