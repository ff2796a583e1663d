//! Tuples, maps and objects, where a dialect lacks them or their names.

use ahash::{AHashMap, AHashSet};
use serde_json::Value;

use super::{Attempted, Rewriter};
use crate::dialect::{EACH, Refusal};
use crate::schema::keywords;
use crate::shape::{
    ANY, Array, Assembly, Form, Kinds, Logic, NEVER, Object, Presence, Property, Rule, Shape, ShapeId, Test, Union,
};

impl<'s> Rewriter<'_, 's> {
    pub(super) fn array(&mut self, mut array: Array, shape: &mut Shape<'s>) -> Attempted<'s> {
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
        let in_order = Logic::Test(Test::Fits(self.shapes.push(Shape::of(Form::Array(array.clone())))));
        shape.rules.push(Rule::of(keywords::object([("prefixItems", prefix), ("items", rest)]), in_order));
        let members = array.prefix.iter().copied().chain([array.rest]).collect();
        let items = self.shapes.push(Shape::of(Form::Union(Union { members, ..Union::default() })));
        let rest = self.within(EACH, array.min == 0, items)?;
        Ok(Ok(Form::Array(Array { prefix: Vec::new(), rest, ..array })))
    }

    pub(super) fn map(&mut self, object: Object<'s>) -> Attempted<'s> {
        let values = object.implied_rest.unwrap_or(object.rest);
        if self.shapes.is_never(values) && self.dialect.empty_objects {
            return Ok(Ok(Form::Object(Object { rest: NEVER, ..object })));
        }
        if self.shapes.is_any(values) || self.shapes.is_never(values) || !object.forbidden.is_empty() {
            return Ok(Err(("the object has no properties", "declare its properties or the type of its values")));
        }
        self.trail.note(r#"the map is sent as an array of {"key", "value"}"#);
        self.pairs(object.keys, values).map(Ok)
    }

    fn pairs(&mut self, keys: Option<ShapeId>, values: ShapeId) -> Result<Form<'s>, Refusal> {
        let key = keys.unwrap_or_else(|| self.shapes.push(Shape::of(Form::String)));
        self.depth += 1;
        let pairs = Form::Pairs { key: self.shape(key)?, value: self.within(EACH, true, values)? };
        self.depth -= 1;
        Ok(pairs)
    }

    pub(super) fn offers_extras(&self) -> bool {
        self.attempt.allows_extras
    }

    /// The pairs that carry the other keys of a closed object, if its schema says what their values are.
    fn overflow(&mut self, object: &Object<'s>) -> Result<Option<ShapeId>, Refusal> {
        let Some(values) = Some(object.rest).filter(|&rest| !self.shapes.is_any(rest)).or(object.implied_rest) else {
            return Ok(None);
        };
        let has_room = self.attempt.horizon.is_none_or(|horizon| self.depth + 3 <= horizon);
        let can_be_said = self.attempt.json_strings || !self.shapes.is_any(values);
        if !self.offers_extras() || !has_room || !can_be_said || self.shapes.kinds(values) == Kinds::NONE {
            return Ok(None);
        }
        self.attempt.has_extras = true;
        self.depth += 1;
        let pairs = self.pairs(object.keys, values)?;
        self.depth -= 1;
        Ok(Some(self.shapes.push(Shape::of(pairs))))
    }

    pub(super) fn object(
        &mut self,
        id: ShapeId,
        mut object: Object<'s>,
        shape: &Shape<'s>,
    ) -> Result<Object<'s>, Refusal> {
        let is_open = !self.shapes.is_never(object.rest);
        if !self.dialect.maps && self.shapes.is_any(object.rest) {
            object.properties.append(&mut object.conditional);
        }
        let mut overflow = None;
        if self.dialect.closes_objects && is_open {
            overflow = self.overflow(&object)?;
            if overflow.is_none() {
                self.trail.note("the object is closed: only its declared keys can be sent");
            }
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
        if let Some(pairs) = overflow {
            let mut key = String::from("other_keys");
            while object.on_wire(&key).is_some() || object.forbidden.iter().any(|name| *name == key) {
                key.push('_');
            }
            self.trail.note(format!(r#"the other keys are sent in {key:?}, as an array of {{"key", "value"}}"#));
            object.overflow = Some((key, pairs));
        }
        if self.dialect.requires_every_key {
            self.site(id, false);
        }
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
        let mut tried = AHashMap::new();
        for property in object.properties.iter_mut().filter(|property| !rule.accepts(&property.name)) {
            let renamed = rule.respell(&property.name, |candidate| taken.contains(candidate), &mut tried);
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
