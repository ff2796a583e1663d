//! Unions.

use ahash::AHashMap;

use super::Rewriter;
use crate::dialect::Refusal;
use crate::schema::keywords::Keywords;
use crate::shape::{ANY, Assembly, Form, Logic, Object, Presence, Property, Rule, Shape, ShapeId, Test, Union};

/// Beyond this many open objects, a union is a list of alternatives that nobody means to mix.
const MOST_COMBINED: usize = 16;

impl<'s> Rewriter<'_, 's> {
    pub(super) fn union(&mut self, id: ShapeId, declared: &[ShapeId], shape: &Shape<'s>) -> Result<Form<'s>, Refusal> {
        let closing = |member: &ShapeId| {
            let target = self.shapes.resolve(*member);
            self.recursion.closes(self.shapes, target).filter(|_| self.cuts_cycles())
        };
        let names: Vec<_> = declared.iter().map(closing).collect();
        // Several members that close a cycle share one string.
        let shared = names.iter().flatten().nth(1).and(names.iter().flatten().next()).copied();
        let apart = declared.iter().zip(names).filter(|(_, name)| shared.and(*name).is_none());
        let mut members = apart.map(|(&member, _)| self.shape(member)).collect::<Result<Vec<_>, _>>()?;
        if let Some(name) = shared {
            let source = shape.origin.and_then(|origin| self.shapes[origin].source);
            let whole = self.shapes.push(Shape { source, ..union_of(declared.to_vec()) });
            members.push(self.close(whole, name)?);
        }
        members.retain(|&member| !self.shapes.is_never(member));
        if members.is_empty() {
            return Ok(Form::Never);
        }
        let combined = self.combined(declared, shape)?;
        members.extend(combined);
        self.site(id, combined.is_some());
        Ok(Form::Union(Union { members, ..Union::default() }))
    }

    /// One more member, with the keys of all the open ones. Once they are closed, none has room for another's keys.
    fn combined(&mut self, declared: &[ShapeId], shape: &Shape<'s>) -> Result<Option<ShapeId>, Refusal> {
        let is_exclusive = shape.rules.iter().any(|rule| matches!(rule.logic, Logic::ExactlyOne(_)));
        // A value of a Python union is of one class.
        if !self.offers_extras() || self.is_combining || is_exclusive || self.document.options.bound {
            return Ok(None);
        }
        let open = |&member: &ShapeId| {
            let member = match self.shapes.form(member) {
                &Form::Union(Union { implied: Some(implied), .. }) => implied,
                _ => self.shapes.resolve(member),
            };
            match &self.shapes[member].form {
                Form::Object(object) if object.rest == ANY && !object.properties.is_empty() => Some((member, object)),
                _ => None,
            }
        };
        let open: Vec<_> = declared.iter().filter_map(open).collect();
        let breadth: usize = open.iter().map(|&(member, _)| self.shapes.breadth(member)).sum();
        let is_recursive = open.iter().any(|&(member, _)| self.recursion.cycles.group(member).is_some());
        if open.len() > MOST_COMBINED || breadth > 32 * MOST_COMBINED || is_recursive {
            return Ok(None);
        }
        let mixes = |member| open.iter().any(|&(other, _)| other != member && !self.shapes.disjoint(member, other));
        let mixed: Vec<_> = open.iter().filter(|&&(member, _)| mixes(member)).map(|&(_, object)| object).collect();
        let (mut order, mut variants) = (Vec::new(), AHashMap::<_, Vec<Property<'s>>>::new());
        for property in mixed.iter().flat_map(|object| &object.properties) {
            let known = variants.entry(property.name.clone()).or_default();
            order.extend(known.is_empty().then(|| property.name.clone()));
            known.push(property.clone());
        }
        if mixed.is_empty() || mixed.iter().any(|object| object.properties.len() == order.len()) {
            return Ok(None);
        }
        let count = mixed.len();
        let properties = order.into_iter().map(|name| {
            let mut known = variants.remove(&name).unwrap_or_default();
            let is_required = known.iter().filter(|own| own.presence == Presence::Required).count() == count;
            let source = |own: &Property<'s>| self.shapes[own.shape].source;
            known.dedup_by(|left, right| source(left).is_some() && source(left) == source(right));
            let shape = match &known[..] {
                [only] => only.shape,
                _ => self.shapes.push(union_of(known.iter().map(|own| own.shape).collect())),
            };
            Property::new(name, shape, if is_required { Presence::Required } else { Presence::Optional })
        });
        let object = Object::closed(properties.collect(), Assembly::Object);
        let logic = Logic::Any(declared.iter().map(|&member| Logic::Test(Test::Fits(member))).collect());
        let phrase = Some("one of the other alternatives, together with keys from the rest");
        let rules = vec![Rule { schema: Keywords::from_iter([("anyOf".into(), true.into())]), phrase, logic }];
        let combined = self.shapes.push(Shape { rules, ..Shape::of(Form::Object(object)) });
        self.trail.note("the members are closed, so one more is offered that has the keys of all");
        (self.attempt.has_extras, self.is_combining) = (true, true);
        let wire = self.shape(combined)?;
        self.is_combining = false;
        Ok(Some(wire).filter(|&wire| matches!(self.shapes[wire].form, Form::Object(_))))
    }
}

fn union_of<'s>(members: Vec<ShapeId>) -> Shape<'s> {
    Shape::of(Form::Union(Union { members, ..Union::default() }))
}
