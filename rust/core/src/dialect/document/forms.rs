//! Arrays, objects and unions, in a dialect's keywords.

use serde_json::{Value, json};

use super::{Draft, Writer, choices};
use crate::dialect::EACH;
use crate::dialect::Enums;
use crate::dialect::measure::Overrun;
use crate::schema::keywords::{self, Keywords};
use crate::schema::prose;
use crate::shape::{ANY, Array, Assembly, Form, Kinds, Object, Presence, ShapeId};

impl<'s> Writer<'_, 's> {
    pub(super) fn array(&mut self, array: &Array, draft: &mut Draft) -> Result<(), Overrun> {
        draft.set("type", "array");
        if !array.prefix.is_empty() {
            let prefix = array.prefix.iter().enumerate().map(|(position, &id)| self.within(&position.to_string(), id));
            draft.set("prefixItems", prefix.collect::<Result<Value, _>>()?);
        }
        let is_full = array.max <= array.prefix.len() && self.dialect.untyped;
        if self.dialect.arrays_need_items || !(is_full || array.rest == ANY) {
            draft.set("items", if is_full { Keywords::new() } else { self.within(EACH, array.rest)? });
        }
        for (keyword, bound, unbounded) in [("minItems", array.min, 0), ("maxItems", array.max, usize::MAX)] {
            if bound != unbounded {
                self.constraint(keyword, &bound.into(), draft);
            }
        }
        Ok(())
    }

    pub(super) fn object(&mut self, object: &Object<'s>, is_bare: bool, draft: &mut Draft) -> Result<(), Overrun> {
        let mut properties = Keywords::with_capacity(object.properties.len());
        let mut required = Vec::new();
        for property in &object.properties {
            let mut schema = match object.assembly {
                Assembly::Unwrap => self.subschema(property.shape)?,
                _ => self.within(&property.name, property.shape)?,
            };
            if property.presence == Presence::NullIsAbsent && !self.shapes.kinds(property.shape).meets(Kinds::NULL) {
                if matches!(self.shapes.form(property.shape), Form::Object(inner) if inner.assembly == Assembly::Unwrap)
                {
                    schema.insert(
                        "description".into(),
                        r#"Null leaves this out. To give a value, even null, put it in "value"."#.into(),
                    );
                }
                schema = self.nullable(schema);
            }
            required.extend((property.presence != Presence::Optional).then(|| Value::from(property.wire_name())));
            properties.insert(property.wire_name().into(), schema.into());
        }
        if let Some((key, pairs)) = &object.overflow {
            let mut schema = self.subschema(*pairs)?;
            schema.insert(
                "description".into(),
                "The other keys of this object, each with its value. May be empty.".into(),
            );
            required.push(key.as_str().into());
            properties.insert(key.clone(), schema.into());
        }
        draft.set("type", "object");
        let is_map = properties.is_empty()
            && self.dialect.maps
            && !self.shapes.is_never(object.rest)
            && !self.shapes.is_any(object.rest);
        if self.dialect.lists_order {
            draft.set("propertyOrdering", properties.keys().cloned().collect::<Value>());
        }
        if !is_map {
            draft.set("properties", properties);
        }
        if !required.is_empty() || self.dialect.requires_every_key {
            draft.set("required", required);
        }
        self.other_keys(object, is_bare, draft)
    }

    fn other_keys(&mut self, object: &Object<'s>, is_bare: bool, draft: &mut Draft) -> Result<(), Overrun> {
        let has_keyword = (self.dialect.maps || self.dialect.closes_objects) && !is_bare;
        let source = |id: ShapeId| self.shapes[self.shapes[id].origin.unwrap_or(id)].source.cloned();
        let mut unsaid = Keywords::new();
        match self.shapes.form(object.rest) {
            Form::Never if has_keyword => draft.set("additionalProperties", false),
            Form::Never if object.assembly == Assembly::Object => {
                self.trail.note("the document cannot forbid other keys; they are rejected here");
            }
            Form::Never => {}
            Form::Any if self.dialect.becomes_grammar && object.properties.is_empty() => {
                draft.set("additionalProperties", true);
            }
            Form::Any if self.shapes[object.rest].rules.is_empty() => {}
            _ if has_keyword => draft.set("additionalProperties", self.within(EACH, object.rest)?),
            _ => unsaid.extend(source(object.rest).map(|schema| ("additionalProperties".into(), schema))),
        }
        match object.keys {
            Some(keys) if self.dialect.keywords.is_none() => draft.set("propertyNames", self.subschema(keys)?),
            Some(keys) => drop(unsaid.insert("propertyNames".into(), self.subschema(keys)?.into())),
            None => {}
        }
        if !unsaid.is_empty() {
            self.trail.note("the rule for other keys is said in the description and enforced here");
            let words = self.in_words(unsaid, prose::rule);
            draft.expected.push(words);
        }
        Ok(())
    }

    pub(super) fn union(&mut self, members: &[ShapeId], draft: &mut Draft) -> Result<(), Overrun> {
        let (nulls, others): (Vec<_>, Vec<_>) =
            members.iter().partition(|&&id| matches!(self.shapes.form(id), Form::Null));
        let mut written = others.into_iter().map(|id| self.subschema(id)).collect::<Result<Vec<_>, _>>()?;
        let schema = match written.len() {
            0 => keywords::object([("type", "null".into())]),
            1 => written.remove(0),
            _ => self
                .dialect
                .folds_choices
                .then(|| choices::folded(&written))
                .flatten()
                .unwrap_or_else(|| keywords::object([("anyOf", written.into())])),
        };
        draft.schema = if nulls.is_empty() { schema } else { self.nullable(schema) };
        Ok(())
    }

    fn nullable(&mut self, mut schema: Keywords) -> Keywords {
        let null = || json!({"type": "null"});
        let is_plain = !schema
            .keys()
            .any(|keyword| matches!(keyword.as_str(), "const" | "$ref") || keywords::applies_in_place(keyword));
        let enum_takes_null = self.enum_values < self.dialect.limits.enum_values
            && !self.dialect.enums_have_one_type
            && self.dialect.enums == Enums::Scalars;
        let has_room = enum_takes_null || !schema.contains_key("enum");
        match schema.get("type").and_then(Value::as_str) {
            Some("null") => {}
            _ if self.dialect.nullable_flag => drop(schema.insert("nullable".into(), true.into())),
            Some(name @ ("string" | "number" | "integer" | "boolean" | "array")) if is_plain && has_room => {
                schema["type"] = vec![name.to_owned(), "null".into()].into();
                if let Some(Value::Array(choices)) = schema.get_mut("enum") {
                    choices.push(Value::Null);
                    self.enum_values += 1;
                }
            }
            None if schema.keys().filter(|keyword| keywords::asserts(keyword)).eq(["anyOf"]) => {
                schema["anyOf"].as_array_mut().into_iter().for_each(|members| members.push(null()));
            }
            _ => {
                let description = schema.shift_remove("description");
                schema = keywords::object([("anyOf", vec![schema.into(), null()].into())]);
                schema.extend(description.map(|text| ("description".into(), text)));
            }
        }
        schema
    }
}
