//! Declared shapes into the forms that a dialect has. Wire shapes are added to the graph; declared ones never change.

mod choices;
mod containers;
mod json_strings;
mod nulls;
mod overlap;
mod recursion;
mod root;
mod unions;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;

pub(super) use recursion::Cycles;
use recursion::Recursion;

use super::features::{Dialect, References};
use super::fit::is_fit;
use super::{Attempt, Note, Refusal, Trail};
use crate::schema::{Document, keywords};
use crate::shape::{Assembly, Form, Logic, Object, Presence, Property, Rule, Shape, ShapeId, Shapes, Test, Union};

/// The wire shape of `root`. `attempt.has_extras` tells afterwards whether any were offered, also after a refusal.
pub(super) fn rewrite<'s>(
    document: &'s Document,
    shapes: &mut Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    cycles: &Cycles,
    attempt: &mut Attempt,
    notes: &mut Vec<Note>,
) -> Result<ShapeId, Refusal> {
    let (done, open, sites) = Default::default();
    let mut rewriter = Rewriter {
        document,
        shapes,
        dialect,
        attempt,
        trail: Trail::new(notes),
        done,
        open,
        exits: 0,
        depth: 0,
        anchor: None,
        recursion: Recursion::new(cycles),
        sites,
        is_combining: false,
    };
    let root = rewriter.root(root)?;
    let Rewriter { shapes, sites, mut trail, .. } = rewriter;
    shapes.forget();
    if dialect.requires_every_key {
        nulls::require_every_key(shapes, &sites, &mut trail);
        shapes.forget();
    }
    overlap::separate_members(shapes, &sites, &mut trail);
    if dialect.changes_case {
        choices::ignore_case(shapes, &sites);
    }
    Ok(root)
}

struct Rewriter<'a, 's> {
    document: &'s Document,
    shapes: &'a mut Shapes<'s>,
    dialect: &'static Dialect,
    attempt: &'a mut Attempt,
    trail: Trail<'a>,
    done: AHashMap<(ShapeId, Variant), ShapeId>,
    /// The shapes being rewritten, each with the count of `exits` when it began.
    open: Vec<(ShapeId, usize)>,
    /// Optional properties and possibly empty containers on the path.
    exits: usize,
    /// Containers around the value, on the wire.
    depth: usize,
    /// Where references are allowed: the cycle at hand, and the depth at which it was entered.
    anchor: Option<(usize, usize)>,
    recursion: Recursion<'a, 's>,
    sites: Vec<Site>,
    /// Inside the member that combines the others of a union.
    is_combining: bool,
}

/// What a shared shape's wire form depends on, besides the shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    entry: Option<ShapeId>,
    depth: Option<usize>,
}

/// A wire object, union or enum, for the passes that need the whole graph.
struct Site {
    id: ShapeId,
    /// Where it was first met; `None` if nothing is to be noted of it.
    path: Option<Vec<String>>,
    /// The last member of this union combines the others.
    is_combined: bool,
}

impl Site {
    fn note(&self, trail: &mut Trail<'_>, key: Option<&str>, message: &'static str) {
        if let (Some(path), false) = (&self.path, trail.is_full()) {
            trail.path = path.iter().map(String::as_str).chain(key).map(str::to_owned).collect();
            trail.note(message);
        }
    }
}

/// A wire form, or what the dialect lacks for one: the reason, and a way out.
type Attempted<'s> = Result<Result<Form<'s>, (&'static str, &'static str)>, Refusal>;

impl<'s> Rewriter<'_, 's> {
    fn within(&mut self, segment: &str, is_exit: bool, declared: ShapeId) -> Result<ShapeId, Refusal> {
        self.trail.path.push(segment.to_owned());
        self.exits += usize::from(is_exit);
        self.depth += 1;
        let wire = self.shape(declared)?;
        self.depth -= 1;
        self.exits -= usize::from(is_exit);
        self.trail.path.pop();
        Ok(wire)
    }

    fn site(&mut self, id: ShapeId, is_combined: bool) {
        self.sites.push(Site { id, path: self.trail.here(), is_combined });
    }

    fn shape(&mut self, declared: ShapeId) -> Result<ShapeId, Refusal> {
        let shape = &self.shapes[declared];
        let is_kept = match &shape.form {
            Form::Never | Form::Null | Form::Boolean | Form::Integer | Form::Number | Form::String => true,
            Form::Any => self.dialect.untyped,
            _ => shape.source.and_then(Value::as_object).is_some_and(|source| is_fit(source, self.dialect, false)),
        };
        if is_kept && !self.attempt.cuts.contains(&declared) {
            return Ok(declared);
        }
        // With references, going round a cycle makes a document no deeper.
        let (outer_depth, outer_anchor) = (self.depth, self.anchor);
        match (self.recursion.cycles.group(declared), self.anchor) {
            _ if self.dialect.references == References::Never || shape.name.is_none() => {}
            (Some(group), Some((anchored, depth))) if group == anchored => self.depth = depth,
            (group, _) => self.anchor = group.map(|group| (group, self.depth)),
        }
        let wire = match self.cut(declared)? {
            Some(string) => string,
            None => self.at(declared, |rewriter| rewriter.structured(declared))?,
        };
        (self.depth, self.anchor) = (outer_depth, outer_anchor);
        Ok(wire)
    }

    /// Whether cycles are cut by `Recursion`. Without JSON strings, the first one is simply refused.
    fn cuts_cycles(&self) -> bool {
        self.dialect.references == References::Never && self.attempt.json_strings
    }

    fn at<T>(&mut self, declared: ShapeId, rewrite: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.cuts_cycles().then(|| self.recursion.enter(self.shapes, declared));
        self.open.push((declared, self.exits));
        let wire = rewrite(self);
        self.open.pop();
        self.recursion.position = outer.flatten();
        wire
    }

    fn structured(&mut self, declared: ShapeId) -> Result<ShapeId, Refusal> {
        let entry = self.recursion.position.as_ref().map(recursion::Position::entry);
        let variant = Variant { entry, depth: self.attempt.horizon.map(|_| self.depth) };
        if let Some(&wire) = self.done.get(&(declared, variant)) {
            return Ok(wire);
        }
        let mut shape = self.shapes[declared].clone();
        (shape.origin, shape.source) = (Some(declared), None);
        let id = self.shapes.push(Shape::default());
        self.done.extend(shape.name.is_some().then_some(((declared, variant), id)));
        match self.form(id, &mut shape)? {
            Ok(form) => shape.form = form,
            Err((reason, way_out)) => {
                let embedded = self.embed(declared, reason, way_out)?;
                shape = self.shapes[embedded].clone();
            }
        }
        self.shapes[id] = shape;
        Ok(id)
    }

    fn form(&mut self, id: ShapeId, shape: &mut Shape<'s>) -> Attempted<'s> {
        const UNTYPED: (&str, &str) = ("the value has no type", "give it one");
        Ok(Ok(match std::mem::take(&mut shape.form) {
            Form::Any => return Ok(Err(UNTYPED)),
            Form::Alias(target) => Form::Alias(self.shape(target)?),
            Form::Choice(choices) => Form::Choice(self.choices(id, choices)),
            Form::Array(array) => return self.array(array, shape),
            Form::Object(object)
                if object.properties.is_empty() && object.conditional.is_empty() && !self.dialect.maps =>
            {
                return self.map(object);
            }
            Form::Object(object) if self.needs_unlisted_keys(shape, &object) => {
                return Ok(Err(("its values need keys that are no properties", "declare those properties")));
            }
            Form::Object(object) => {
                let object = self.object(id, object, shape)?;
                if self.impossible_key(&object).is_some() {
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
            Form::Union(union) => self.union(id, &union.members, shape)?,
            form => form,
        }))
    }

    /// Whether the dialect offers an object's properties alone, and those cannot make the values that it asks for.
    fn needs_unlisted_keys(&self, shape: &Shape<'s>, object: &Object<'s>) -> bool {
        if self.dialect.maps || !self.shapes.is_any(object.rest) || object.implied_rest.is_some() {
            return false;
        }
        let properties = || object.properties.iter().chain(&object.conditional);
        let lists_others = |rule: &Rule| {
            let Logic::Test(Test::Listed(choices)) = &rule.logic else { return false };
            let names: AHashSet<&str> = properties().map(|property| &*property.name).collect();
            choices.iter().filter_map(Value::as_object).flatten().any(|(key, _)| !names.contains(key.as_str()))
        };
        let fewest = shape.keyword("minProperties").map_or(0, keywords::count);
        fewest > properties().count() || shape.rules.iter().any(lists_others)
    }

    /// A required property that no value can satisfy.
    fn impossible_key<'o>(&self, object: &'o Object<'s>) -> Option<&'o Property<'s>> {
        object.properties.iter().find(|own| own.presence == Presence::Required && self.shapes.is_never(own.shape))
    }
}

/// An object of one key that decodes to that key's value.
fn wrapper<'s>(key: impl Into<std::borrow::Cow<'s, str>>, inner: ShapeId) -> Form<'s> {
    Form::Object(Object::closed(vec![Property::new(key, inner, Presence::Required)], Assembly::Unwrap))
}
