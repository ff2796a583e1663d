//! Declared shapes into the forms that a dialect has. Wire shapes are added to the graph; declared ones never change.

use ahash::{AHashMap, AHashSet};
use serde_json::Value;

use super::table::{self, Dialect, Enums, References};
use super::{EACH, Note, Refusal, Trail, nulls, overlap};
use crate::limits;
use crate::schema::Document;
use crate::schema::keywords::{self, Keywords};
use crate::shape::{
    ANY, Array, Assembly, Choice, Form, Kinds, NEVER, Object, Presence, Property, Rule, Shape, ShapeId, Shapes, Union,
};

const JSON_STRING: &str = r#"or pass fallback="json-string" to send it as a string that holds JSON"#;

pub(super) enum Root {
    /// The declared schema is fit to send.
    Unchanged(ShapeId, Value),
    Rewritten(ShapeId),
}

pub(super) fn rewrite<'s>(
    document: &'s Document,
    shapes: &mut Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    json_strings: bool,
    horizon: Option<usize>,
    notes: &mut Vec<Note>,
) -> Result<Root, Refusal> {
    if dialect.root == table::Root::Anything {
        return Ok(Root::Unchanged(root, document.publish(document.declared())));
    }
    let trail = Trail { path: Vec::new(), notes };
    let Some(normal) = document.normal() else {
        if dialect.root == table::Root::Object && document.declared()["type"] == "object" {
            return Ok(Root::Unchanged(root, document.declared().clone()));
        }
        return Err(trail
            .refuse("the schema needs dynamic references or its own metaschema", "use plain $ref in draft 2020-12"));
    };
    if is_fit_root(normal, dialect) {
        return Ok(Root::Unchanged(root, document.publish(normal)));
    }
    let (done, open, paths) = Default::default();
    let mut rewriter = Rewriter { shapes, dialect, json_strings, horizon, trail, done, open, exits: 0, paths };
    let root = rewriter.root(root)?;
    let Rewriter { shapes, paths, mut trail, .. } = rewriter;
    shapes.forget_kinds();
    if dialect.requires_every_key {
        nulls::require_every_key(shapes, &paths, &mut trail);
    }
    overlap::separate_members(shapes, &paths, &mut trail);
    Ok(Root::Rewritten(root))
}

/// Whether a dialect that has all of JSON Schema takes this subschema as it is written.
pub(super) fn is_fit(schema: &Keywords, dialect: &Dialect, with_references: bool) -> bool {
    let is_unfit = |schema: &Keywords| {
        schema.iter().any(|(keyword, value)| match (keyword.as_str(), value) {
            ("$ref" | "$defs", _) => !with_references,
            ("properties", Value::Object(named)) => {
                dialect.property_names.as_ref().is_some_and(|rule| !named.keys().all(|name| rule.accepts(name)))
            }
            ("type", types) => {
                dialect.arrays_need_items
                    && Kinds::declared(types).meets(Kinds::ARRAY)
                    && !schema.get("items").is_some_and(Value::is_object)
            }
            _ => false,
        })
    };
    dialect.keywords.is_none()
        && !is_unfit(schema)
        && !keywords::children(schema).any(|(_, child)| keywords::any_within(child, &is_unfit))
}

fn is_fit_root(schema: &Value, dialect: &Dialect) -> bool {
    let Some(root) = schema.as_object().filter(|root| root.get("type").is_some_and(|name| name == "object")) else {
        return false;
    };
    let is_allowed = |keyword: &String| match dialect.root {
        table::Root::Bare => matches!(keyword.as_str(), "type" | "properties" | "required"),
        table::Root::PlainObject => {
            !matches!(keyword.as_str(), "anyOf" | "oneOf" | "allOf" | "enum" | "const" | "not" | "$ref")
        }
        table::Root::Object | table::Root::Anything => true,
    };
    root.keys().all(is_allowed) && is_fit(root, dialect, dialect.references == References::Shared)
}

struct Rewriter<'a, 's> {
    shapes: &'a mut Shapes<'s>,
    dialect: &'static Dialect,
    json_strings: bool,
    horizon: Option<usize>,
    trail: Trail<'a>,
    /// The wire shape of each shared shape; under a horizon, at each depth.
    done: AHashMap<(ShapeId, usize), ShapeId>,
    /// The shapes being rewritten, each with the count of `exits` when it began.
    open: Vec<(ShapeId, usize)>,
    /// Optional properties and possibly empty containers on the path.
    exits: usize,
    /// Where each wire object and union was first met.
    paths: Vec<(ShapeId, Vec<String>)>,
}

/// A wire form, or what the dialect lacks for one: the reason, and a way out.
type Attempted<'s> = Result<Result<Form<'s>, (&'static str, &'static str)>, Refusal>;

impl<'s> Rewriter<'_, 's> {
    fn root(&mut self, declared: ShapeId) -> Result<ShapeId, Refusal> {
        let mut shape = self.shapes[declared].clone();
        (shape.origin, shape.name, shape.source) = (Some(declared), None, None);
        let id = self.shapes.push(Shape::default());
        let is_keyed = |object: &Object<'_>| {
            let is_map = !self.shapes.is_never(object.rest)
                && (!self.shapes.is_any(object.rest) || object.implied_rest.is_some() || object.keys.is_some());
            let says_open = self.shapes[declared].source.is_some_and(|source| {
                source.get("properties").is_none()
                    && source.get("additionalProperties").is_some_and(|rest| *rest != false)
            });
            let holds_maps = self.dialect.maps && self.dialect.root != table::Root::Bare;
            holds_maps || !object.properties.is_empty() || !(is_map || says_open)
        };
        shape.form = match std::mem::take(&mut shape.form) {
            Form::Alias(target) | Form::Union(Union { implied: Some(target), .. }) => Form::Alias(self.root(target)?),
            Form::Any => Form::Object(self.object(
                id,
                Object { rest: ANY, ..Object::closed(Vec::new(), Assembly::Object) },
                &shape,
            )?),
            Form::Object(object) if is_keyed(&object) => {
                self.open.push((declared, 0));
                let object = self.object(id, object, &shape)?;
                self.open.pop();
                Form::Object(object)
            }
            _ => {
                self.trail.note(r#"the root is not a plain object, so it is sent as the property "value""#);
                let inner = self.shape(declared)?;
                shape = Shape::default();
                wrapper("value", inner)
            }
        };
        let is_impossible = |object: &Object<'_>| {
            object
                .properties
                .iter()
                .find(|own| self.shapes.is_never(own.shape) && own.presence == Presence::Required)
                .map(|own| own.name.to_string())
        };
        if let Form::Object(object) = &shape.form
            && let Some(name) = is_impossible(object)
        {
            self.trail.path.extend((object.assembly == Assembly::Object).then_some(name));
            return Err(self.trail.refuse("no value can satisfy this schema", "correct its type or its enum"));
        }
        self.shapes[id] = shape;
        Ok(id)
    }

    fn within(&mut self, segment: &str, is_exit: bool, declared: ShapeId) -> Result<ShapeId, Refusal> {
        self.trail.path.push(segment.to_owned());
        self.exits += usize::from(is_exit);
        let wire = self.shape(declared)?;
        self.exits -= usize::from(is_exit);
        self.trail.path.pop();
        Ok(wire)
    }

    fn shape(&mut self, declared: ShapeId) -> Result<ShapeId, Refusal> {
        let shape = &self.shapes[declared];
        let is_kept = match &shape.form {
            Form::Never | Form::Null | Form::Boolean | Form::Integer | Form::Number | Form::String => true,
            Form::Any => self.dialect.untyped,
            _ => shape.source.and_then(Value::as_object).is_some_and(|source| is_fit(source, self.dialect, false)),
        };
        if is_kept {
            return Ok(declared);
        }
        let depth = self.trail.path.len();
        if matches!(shape.form, Form::Array(_) | Form::Object(_))
            && self.horizon.is_some_and(|horizon| depth >= horizon)
        {
            return self.embed(declared, "the document would be too large", "declare less");
        }
        if self.open.len() > 2 * limits::NESTING {
            return self.embed(declared, "the schema is nested too deeply", "declare less");
        }
        if let (Some(name), Some(&(_, exits))) = (shape.name, self.open.iter().find(|(open, _)| *open == declared)) {
            if self.dialect.references == References::Never {
                return self.embed(declared, &format!("{name} is recursive"), "remove the cycle");
            } else if self.dialect.recursion_needs_exit && exits == self.exits {
                let reason = format!("{name} is recursive through required properties only");
                return self.embed(declared, &reason, "make one of them optional");
            }
        }
        let key = (declared, if self.horizon.is_some() { depth } else { 0 });
        if let Some(&wire) = self.done.get(&key) {
            return Ok(wire);
        }
        let mut shape = shape.clone();
        (shape.origin, shape.source) = (Some(declared), None);
        let id = self.shapes.push(Shape::default());
        self.done.extend(shape.name.map(|_| (key, id)));
        self.open.push((declared, self.exits));
        let attempted = self.form(id, &mut shape)?;
        self.open.pop();
        match attempted {
            Ok(form) => shape.form = form,
            Err((reason, way_out)) => {
                let embedded = self.embed(declared, reason, way_out)?;
                shape = self.shapes[embedded].clone();
            }
        }
        self.shapes[id] = shape;
        Ok(id)
    }

    fn embed(&mut self, declared: ShapeId, reason: &str, way_out: &str) -> Result<ShapeId, Refusal> {
        if !self.json_strings {
            return Err(self.trail.refuse(reason, format!("{way_out}, {JSON_STRING}")));
        }
        self.trail.note(format!("{reason}, so it is sent as a string that holds JSON"));
        let description = self.shapes[declared].keyword("description").map(|text| ("description", text));
        let mut shape = Shape::of(Form::Embedded(declared));
        shape.keywords.extend(description);
        Ok(self.shapes.push(shape))
    }

    fn form(&mut self, id: ShapeId, shape: &mut Shape<'s>) -> Attempted<'s> {
        const UNTYPED: (&str, &str) = ("the value has no type", "give it one");
        Ok(Ok(match std::mem::take(&mut shape.form) {
            Form::Any => return Ok(Err(UNTYPED)),
            Form::Alias(target) => Form::Alias(self.shape(target)?),
            Form::Choice(choices) => Form::Choice(self.choices(choices)),
            Form::Array(array) => return self.array(array, shape),
            Form::Object(object)
                if object.properties.is_empty() && object.conditional.is_empty() && !self.dialect.maps =>
            {
                return self.map(object);
            }
            Form::Object(object) => {
                let object = self.object(id, object, shape)?;
                let is_impossible =
                    |own: &Property<'_>| own.presence == Presence::Required && self.shapes.is_never(own.shape);
                if object.properties.iter().any(is_impossible) {
                    Form::Never
                } else if object.properties.is_empty() && !self.dialect.empty_objects {
                    return Ok(Err(("the object has no properties", "declare them")));
                } else {
                    Form::Object(object)
                }
            }
            Form::Union(Union { untyped: true, implied, .. }) if !self.dialect.untyped => {
                let Some(implied) = implied else { return Ok(Err(UNTYPED)) };
                self.trail.note("no type is declared, so only the one that the keywords describe is offered");
                Form::Alias(self.shape(implied)?)
            }
            Form::Union(union) => self.union(id, &union.members)?,
            form => form,
        }))
    }

    fn union(&mut self, id: ShapeId, declared: &[ShapeId]) -> Result<Form<'s>, Refusal> {
        let mut members = declared.iter().map(|&member| self.shape(member)).collect::<Result<Vec<_>, _>>()?;
        members.retain(|&member| !self.shapes.is_never(member));
        if members.is_empty() {
            return Ok(Form::Never);
        }
        self.paths.push((id, self.trail.path.clone()));
        Ok(Form::Union(Union { members, ..Union::default() }))
    }

    fn choices(&mut self, mut choices: Vec<Choice<'s>>) -> Vec<Choice<'s>> {
        let is_taken = |choice: &Choice<'_>| match self.dialect.enums {
            Enums::Scalars => true,
            Enums::StringsAndNumbers => !choice.declared.is_boolean(),
            Enums::Strings => choice.declared.is_string(),
        };
        if choices.iter().all(is_taken) {
            return choices;
        }
        self.trail.note("the choices are sent as strings");
        let strings: AHashSet<_> =
            choices.iter().filter_map(|choice| choice.declared.as_str().map(str::to_owned)).collect();
        // Where 1 and "1" are both choices, every choice is spelled as JSON.
        let collides =
            choices.iter().any(|choice| !choice.declared.is_string() && strings.contains(&choice.declared.to_string()));
        for choice in choices.iter_mut().filter(|choice| collides || !choice.declared.is_string()) {
            choice.spelled = Some(choice.declared.to_string().into());
        }
        choices
    }

    fn array(&mut self, mut array: Array, shape: &mut Shape<'s>) -> Attempted<'s> {
        array.prefix.truncate(array.max);
        if array.max <= array.prefix.len() {
            array.rest = NEVER;
        }
        if !array.prefix.is_empty() && !self.dialect.tuples {
            let source = |id: ShapeId| self.shapes[id].source;
            let first = array.prefix[0];
            let mut others = array.prefix.iter().chain(Some(&array.rest).filter(|&&rest| rest != NEVER));
            if others.all(|&other| other == first || (source(other).is_some() && source(other) == source(first))) {
                self.trail.note("the positions of the tuple agree, so it is sent as a plain array");
                (array.prefix, array.rest) = (Vec::new(), first);
            } else if array.rest == NEVER && array.min == array.prefix.len() {
                return self.positions(&array.prefix, shape).map(Ok);
            } else {
                return self.mixed_array(array, shape);
            }
        }
        for position in 0..array.prefix.len() {
            array.prefix[position] =
                self.within(&position.to_string(), position >= array.min, array.prefix[position])?;
        }
        array.rest = self.within(EACH, array.min <= array.prefix.len(), array.rest)?;
        if self.shapes.is_never(array.rest) {
            array.max = array.max.min(array.prefix.len());
        }
        Ok(Ok(Form::Array(array)))
    }

    fn positions(&mut self, positions: &[ShapeId], shape: &mut Shape<'s>) -> Result<Form<'s>, Refusal> {
        self.trail.note("the tuple is sent as an object with a property for each position");
        shape.keywords.retain(|(keyword, _)| !matches!(*keyword, "minItems" | "maxItems"));
        let properties = positions.iter().enumerate().map(|(position, &declared)| {
            let wire = self.within(&position.to_string(), false, declared)?;
            Ok(Property::new(format!("item_{position}"), wire, Presence::Required))
        });
        Ok(Form::Object(Object::closed(properties.collect::<Result<_, _>>()?, Assembly::Tuple)))
    }

    /// A tuple of no fixed length: any item may take any position's form, and a rule keeps the order.
    fn mixed_array(&mut self, array: Array, shape: &mut Shape<'s>) -> Attempted<'s> {
        let source = |id| match id {
            NEVER => Some(Value::Bool(false)),
            ANY => None,
            _ => self.shapes[id].source.cloned(),
        };
        let prefix: Option<Value> = array.prefix.iter().map(|&position| source(position)).collect();
        let (Some(prefix), Some(rest)) = (prefix, source(array.rest)) else {
            return Ok(Err(("the tuple has untyped items", "fix its length with minItems and maxItems")));
        };
        self.trail.note("the tuple has no fixed length, so it is sent as a plain array");
        shape.rules.push(Rule::new(keywords::object([("prefixItems", prefix), ("items", rest)])));
        let members = array.prefix.iter().copied().chain([array.rest]).collect();
        let items = self.shapes.push(Shape::of(Form::Union(Union { members, ..Union::default() })));
        let rest = self.within(EACH, array.min == 0, items)?;
        Ok(Ok(Form::Array(Array { prefix: Vec::new(), rest, ..array })))
    }

    fn map(&mut self, object: Object<'s>) -> Attempted<'s> {
        let values = object.implied_rest.unwrap_or(object.rest);
        if self.shapes.is_never(values) && self.dialect.empty_objects {
            return Ok(Ok(Form::Object(Object { rest: NEVER, ..object })));
        }
        if self.shapes.is_any(values) || self.shapes.is_never(values) || !object.forbidden.is_empty() {
            return Ok(Err(("the object has no properties", "declare its properties or the type of its values")));
        }
        self.trail.note(r#"the map is sent as an array of {"key", "value"}"#);
        let key = object.keys.unwrap_or_else(|| self.shapes.push(Shape::of(Form::String)));
        Ok(Ok(Form::Pairs { key: self.shape(key)?, value: self.within(EACH, true, values)? }))
    }

    fn object(&mut self, id: ShapeId, mut object: Object<'s>, shape: &Shape<'s>) -> Result<Object<'s>, Refusal> {
        let is_open = !self.shapes.is_never(object.rest);
        if !self.dialect.maps && self.shapes.is_any(object.rest) {
            object.properties.append(&mut object.conditional);
        }
        if self.dialect.closes_objects && is_open {
            self.trail.note("the object is closed: only its declared keys can be sent");
            (object.rest, object.keys) = (NEVER, None);
        } else if self.dialect.maps {
            object.rest = self.within(EACH, true, object.rest)?;
        }
        for property in &mut object.properties {
            property.shape = self.within(&property.name, property.presence != Presence::Required, property.shape)?;
        }
        if self.dialect.keywords.is_some() {
            let is_impossible =
                |own: &mut Property<'s>| own.presence != Presence::Required && self.shapes.is_never(own.shape);
            for dropped in object.properties.extract_if(.., is_impossible) {
                self.trail.note(format!("no value can satisfy {:?}, so it is left out", dropped.name));
                object.forbidden.push(dropped.name);
            }
        }
        self.rename(&mut object, shape);
        self.paths.extend(self.dialect.requires_every_key.then(|| (id, self.trail.path.clone())));
        Ok(object)
    }

    fn rename(&mut self, object: &mut Object<'s>, shape: &Shape<'s>) {
        let Some(rule) = &self.dialect.property_names else { return };
        if object.properties.iter().all(|property| rule.accepts(&property.name)) {
            return;
        }
        let aliases = shape.binding.iter().flat_map(|binding| &binding.aliases).map(|(alias, _)| alias.to_string());
        let names = object.properties.iter().map(|property| &property.name).chain(&object.forbidden);
        let mut taken: AHashSet<String> = names.map(|name| name.to_string()).chain(aliases).collect();
        for property in object.properties.iter_mut().filter(|property| !rule.accepts(&property.name)) {
            let renamed = rule.respell(&property.name, |candidate| taken.contains(candidate));
            self.trail.path.push(property.name.to_string());
            self.trail.note(format!("the name is not accepted, so it is sent as {renamed:?}"));
            self.trail.path.pop();
            taken.insert(renamed.clone());
            property.renamed = Some(renamed);
            // Otherwise an open object would let it in unchecked.
            object.forbidden.push(property.name.clone());
        }
    }
}

/// An object of one key that decodes to that key's value.
pub(super) fn wrapper<'s>(key: impl Into<std::borrow::Cow<'s, str>>, inner: ShapeId) -> Form<'s> {
    Form::Object(Object::closed(vec![Property::new(key, inner, Presence::Required)], Assembly::Unwrap))
}
