//! Shapes into a plan.

mod choices;
mod rules;

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;
use smallvec::SmallVec;

use super::choices::SEARCHED;
use super::{
    Array, Bounds, Choices, Class, ClassId, Codec, Constant, ConstantId, Field, Foreign, Hook, KeyRules, Node, Object,
    Overflow, Plan, Tag, Text, Union,
};
use crate::json::{Key, Kind};
use crate::schema::keywords;
use crate::schema::{Budget, Document, Format, SchemaError};
use crate::shape::{self, Assembly, Choice, Form, Kinds, Presence, Property, Shape, ShapeId, Shapes};

pub(crate) fn compile(document: &Arc<Document>, shapes: &Shapes<'_>, root: ShapeId) -> Result<Plan, SchemaError> {
    crate::stack::with_room(|| compile_all(document, shapes, root))
}

fn compile_all(document: &Arc<Document>, shapes: &Shapes<'_>, root: ShapeId) -> Result<Plan, SchemaError> {
    let plan = Plan { allows_repeats: false, ..Plan::unconstrained() };
    let mut compiler = Compiler {
        document,
        shapes,
        plan,
        slots: AHashMap::new(),
        pending: Vec::new(),
        budget: shapes.budget,
        pattern_steps: 0,
    };
    compiler.plan.root = compiler.inline(root)?;
    // A work list, because a chain of definitions can be longer than any stack.
    while let Some((slot, id)) = compiler.pending.pop() {
        compiler.plan.shared[slot] = compiler.inline(id)?;
    }
    let builds = |shape: &Shape<'_>| {
        shape.binding.as_ref().is_some_and(|binding| binding.class.is_some() || binding.foreign.is_some())
    };
    compiler.plan.always_builds = builds(&shapes[root]) || builds(&shapes[shapes.resolve(root)]);
    compiler.plan.bytes = compiler.budget.spent();
    Ok(compiler.plan)
}

/// In the order of `Union::by_kind`.
const KINDS: [Kind; 7] =
    [Kind::Null, Kind::Boolean, Kind::Number, Kind::String, Kind::Array, Kind::Object, Kind::Other];

struct Compiler<'a, 's> {
    document: &'a Arc<Document>,
    shapes: &'a Shapes<'s>,
    plan: Plan,
    slots: AHashMap<ShapeId, usize>,
    pending: Vec<(usize, ShapeId)>,
    budget: Budget,
    pattern_steps: usize,
}

impl<'a, 's> Compiler<'a, 's> {
    fn node(&mut self, id: ShapeId) -> Result<Node, SchemaError> {
        let shape = &self.shapes[id];
        // Such a node is no larger than a reference to it.
        let is_small = matches!(shape.form, Form::Boolean | Form::Integer | Form::Number | Form::String)
            && shape.rules.is_empty()
            && shape.keywords.len() < 8;
        if shape.name.is_some() && !is_small { Ok(self.shared(id)) } else { self.inline(id) }
    }

    /// A reference to the shape's node, which is compiled once.
    fn shared(&mut self, id: ShapeId) -> Node {
        match id {
            shape::ANY => return Node::Any,
            shape::NEVER => return Node::Never,
            _ => {}
        }
        let slot = *self.slots.entry(id).or_insert_with(|| {
            self.pending.push((self.plan.shared.len(), id));
            self.plan.shared.push(Node::Never);
            self.plan.shared.len() - 1
        });
        Node::Ref(slot)
    }

    fn inline(&mut self, id: ShapeId) -> Result<Node, SchemaError> {
        self.budget.spend(Budget::ENTRY);
        self.budget.check("once its allOf and unions are merged")?;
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
            Form::Choice(choices) => self.choices(shape, choices)?,
            Form::Array(array) => {
                let prefix = array.prefix.iter().map(|&id| self.node(id)).collect::<Result<_, _>>()?;
                Node::Array(Box::new(Array { prefix, rest: self.node(array.rest)?, min: array.min, max: array.max }))
            }
            Form::Object(object) => Node::Object(self.object(object, shape.binding.as_deref())?),
            Form::Pairs { key, value } => Node::Pairs(self.entry(*key, *value)?),
            Form::Union(union) => self.union(&union.members)?,
            Form::Alias(target) => self.node(*target)?,
            Form::Embedded(declared) => Node::Embedded(Box::new(self.shared(*declared))),
        };
        node = self.with_rules(shape, node)?;
        if let Some(binding) = &shape.binding {
            self.plan.calls_host |= binding.class.is_some() || binding.foreign.is_some() || !binding.calls.is_empty();
            node = binding.foreign.into_iter().fold(node, |inner, hook| {
                Node::Foreign(Box::new(Foreign { inner, hook, is_direct: binding.is_direct, steps: binding.steps }))
            });
            node = binding.calls.iter().fold(node, |inner, &hook| Node::Call(Box::new(inner), hook));
        }
        Ok(node)
    }

    fn entry(&mut self, key: ShapeId, value: ShapeId) -> Result<Box<Object>, SchemaError> {
        self.plan.calls_host |= self.has_binding(key);
        let entry = [("key", key), ("value", value)].map(|(name, id)| Property::new(name, id, Presence::Required));
        self.object(&shape::Object::closed(entry.into(), Assembly::Tuple), None)
    }

    fn has_binding(&self, id: ShapeId) -> bool {
        self.shapes[self.shapes.resolve(id)].binding.is_some()
    }

    fn overflow(&mut self, object: &shape::Object<'s>) -> Result<Option<Box<KeyRules>>, SchemaError> {
        let Some((name, pairs)) = &object.overflow else { return Ok(None) };
        let &Form::Pairs { key, value } = self.shapes.form(*pairs) else { return Ok(None) };
        let reserved = object.properties.iter().map(|property| &property.name).chain(&object.forbidden);
        let reserved = reserved.map(|name| name.to_string()).collect();
        let overflow = Some(Overflow { key: Key::new(name), entry: self.entry(key, value)?, reserved });
        Ok(Some(Box::new(KeyRules { overflow, ..KeyRules::default() })))
    }

    fn string(&self, shape: &Shape<'_>, codec: Option<Codec>) -> Result<Node, SchemaError> {
        let min = shape.keyword("minLength").map_or(0, keywords::count);
        let max = shape.keyword("maxLength").map_or(usize::MAX, keywords::count);
        let pattern =
            shape.keyword("pattern").and_then(Value::as_str).map(|source| self.document.pattern(source)).transpose()?;
        // A codec reads more than its format allows. A host's hook needs its format checked whatever the options.
        let checks_format = codec.is_none() && (self.document.options.formats || shape.binding.is_some());
        let format = shape.keyword("format").and_then(Value::as_str).filter(|_| checks_format).and_then(Format::named);
        let zones = shape.binding.as_ref().and_then(|binding| binding.class);
        let takes_any_decimal = pattern.as_ref().is_some_and(|pattern| pattern.source == shape::DECIMAL_PATTERN);
        Ok(match (&pattern, format, codec) {
            (None, None, None) => Node::String { min, max },
            _ => Node::Text(Box::new(Text { min, max, pattern, takes_any_decimal, format, codec, zones })),
        })
    }

    fn constant(&mut self, json: Value, hook: Option<Hook>) -> ConstantId {
        self.plan.constants.push(Constant { json, hook });
        ConstantId(self.plan.constants.len() as u32 - 1)
    }

    fn object(
        &mut self,
        object: &shape::Object<'s>,
        binding: Option<&shape::Binding<'s>>,
    ) -> Result<Box<Object>, SchemaError> {
        let aliases = binding.iter().flat_map(|binding| &binding.aliases);
        let aliases = aliases.filter(|(alias, _)| object.on_wire(alias).is_none()).filter_map(|&(alias, name)| {
            let Some(name) = name else { return Some(Property::new(alias, shape::ANY, Presence::Optional)) };
            let own = object.properties.iter().find(|own| own.name == name)?;
            let presence = if own.presence == Presence::Required { Presence::Optional } else { own.presence };
            Some(Property::new(alias, own.shape, presence))
        });
        let aliases: Vec<_> = aliases.collect();
        let properties = object.properties.iter().chain(&aliases);
        // The names of one object lie together, for the cache and for its class.
        let first = self.plan.constants.len() as u32;
        self.plan
            .constants
            .extend(properties.clone().map(|each| Constant { json: each.name.as_ref().into(), hook: None }));
        let class = binding.and_then(|binding| binding.class).map(|hook| {
            self.plan.classes.push(Class { hook, names: first..self.plan.constants.len() as u32 });
            ClassId(self.plan.classes.len() as u32 - 1)
        });
        let parts: AHashSet<&str> = binding.iter().flat_map(|binding| &binding.parts).copied().collect();
        let mut fields = SmallVec::<[Field; _]>::with_capacity(object.properties.len() + aliases.len());
        for (name, property) in (first..).map(ConstantId).zip(properties) {
            let mut node = self.node(property.shape)?;
            if parts.contains(&*property.name) {
                node = Node::Part(Box::new(node));
            }
            let is_alias = fields.len() >= object.properties.len();
            fields.push(Field {
                key: Key::new(property.wire_name()),
                node,
                name,
                presence: property.presence,
                is_alias,
            });
        }
        // Keys that differ as text may be equal once they are built, which only the host can tell.
        self.plan.calls_host |= object.keys.is_some_and(|keys| self.has_binding(keys));
        let by_name = || fields.iter().enumerate().map(|(index, field)| (field.key.name().to_owned(), index)).collect();
        let mut forbidden: Vec<_> = object.forbidden.iter().map(|name| name.to_string()).collect();
        forbidden.sort_unstable();
        let required = fields.iter().map(|field| field.presence == Presence::Required);
        Ok(Box::new(Object {
            key_rules: self.overflow(object)?,
            first_required: required.clone().take(64).rfold(0, |bits, is_required| bits << 1 | u64::from(is_required)),
            far_required: required.skip(64).map(u32::from).sum(),
            by_name: (fields.len() > SEARCHED).then(|| Box::new(by_name())),
            key_marks: fields.iter().fold(0, |marks, field| marks | super::mark(field.key.name())),
            fields,
            class,
            takes_any_key: !self.shapes.is_never(object.rest) && object.keys.is_none() && forbidden.is_empty(),
            assembly: object.assembly,
            renames: object.properties.iter().any(|property| property.renamed.is_some()),
            rest: if self.shapes.is_never(object.rest) { Node::Never } else { self.node(object.rest)? },
            keys: object.keys.map(|keys| self.node(keys)).transpose()?,
            forbidden,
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
        let by_kind: [Vec<_>; _] =
            KINDS.map(|kind| (0..members.len()).filter(|&position| kinds[position].meets(kind)).collect());
        let tag = self.tag(members, &by_kind[Kind::Object as usize]);
        Ok(Node::Union(Box::new(Union {
            shadowed: if tag.is_none() && self.document.options.bound { self.shadowed(members) } else { 0 },
            tag,
            members: members.iter().map(|&id| self.node(id)).collect::<Result<_, _>>()?,
            by_kind,
            kinds: kinds.into_iter().fold(Kinds::NONE, |all, kinds| all | kinds),
        })))
    }

    fn shadowed(&self, members: &[ShapeId]) -> u64 {
        let objects = members.iter().take(64).map(|&id| match self.shapes.form(id) {
            Form::Object(object) => &object.properties[..],
            _ => &[],
        });
        let names: Vec<AHashSet<_>> = objects.clone().map(|own| own.iter().map(|each| &each.name).collect()).collect();
        let is_shadowed = |(position, own): &(usize, &[Property<'_>])| {
            let required = || own.iter().filter(|each| each.presence == Presence::Required);
            names[..*position]
                .iter()
                .any(|names| !names.is_empty() && required().all(|each| names.contains(&each.name)))
        };
        objects.enumerate().filter(is_shadowed).map(|(position, _)| 1 << position).sum()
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
            let mut ignores_case = false;
            for &position in objects {
                let own = object(position)?
                    .on_wire(candidate.wire_name())
                    .filter(|own| own.presence == Presence::Required)?;
                let Form::Choice(choices) = self.shapes.form(own.shape) else { return None };
                ignores_case |= self.shapes[self.shapes.resolve(own.shape)].ignores_case;
                for value in choices.iter().map(Choice::wire) {
                    // Floats have several spellings, so a set cannot tell whether two are the same.
                    (!value.is_f64() && seen.insert(value)).then(|| tags.push((value, position as u32)))?;
                }
            }
            let mut choices = Choices::new(tags.into_iter(), false);
            choices.ignores_case = ignores_case;
            Some(Tag { key: Key::new(candidate.wire_name()), choices })
        })
    }
}
