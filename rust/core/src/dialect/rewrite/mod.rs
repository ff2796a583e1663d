//! Declared shapes into the forms that a dialect has. Wire shapes are added to the graph; declared ones never change.

mod containers;
mod nulls;
mod overlap;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;

use super::features::{self, Dialect, Enums, References};
use super::fit::{is_fit, is_fit_root};
use super::{Note, Refusal, Trail};
use crate::limits;
use crate::schema::Document;
use crate::shape::{ANY, Assembly, Choice, Form, Object, Presence, Property, Shape, ShapeId, Shapes, Union};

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
    if dialect.root == features::Root::Anything {
        return Ok(Root::Unchanged(root, document.publish(document.declared())));
    }
    let trail = Trail { path: Vec::new(), notes };
    let Some(normal) = document.normal() else {
        if dialect.root == features::Root::Object && document.declared()["type"] == "object" {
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
            let holds_maps = self.dialect.maps && self.dialect.root != features::Root::Bare;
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
}

/// An object of one key that decodes to that key's value.
fn wrapper<'s>(key: impl Into<std::borrow::Cow<'s, str>>, inner: ShapeId) -> Form<'s> {
    Form::Object(Object::closed(vec![Property::new(key, inner, Presence::Required)], Assembly::Unwrap))
}
