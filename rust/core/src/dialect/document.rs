//! Wire shapes, written as the schema that a provider is sent. What the dialect has no keyword for is put into words.

use ahash::AHashMap;
use serde_json::{Value, json};

use super::rewrite::is_fit;
use super::table::{Dialect, References, Root};
use super::{EACH, Note, Refusal, Trail};
use crate::limits;
use crate::schema::keywords::{self, Keywords, Role};
use crate::schema::{Document, definitions_used, prose};
use crate::shape::{Array, Assembly, Choice, Form, Kinds, Object, Presence, Shape, ShapeId, Shapes};

/// The schema, and the remarks that a bare root has no place for.
pub(super) fn write<'s>(
    document: &'s Document,
    shapes: &Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    references: References,
    notes: &mut Vec<Note>,
) -> Result<(Value, Option<String>), Refusal> {
    let trail = Trail { path: Vec::new(), notes };
    let mut writer = Writer {
        document,
        shapes,
        dialect,
        trail,
        uses: if references == References::Shared { count_uses(shapes, root) } else { Vec::new() },
        open: Vec::new(),
        names: AHashMap::new(),
        definitions: Keywords::new(),
        nodes: 0,
        enum_values: 0,
        max_items: 0,
    };
    let mut schema = writer.inline(root, true)?;
    if !writer.definitions.is_empty() {
        schema.insert("$defs".into(), writer.definitions.into());
    }
    let mut remarks = None;
    if dialect.root == Root::Bare {
        remarks = schema.get("description").and_then(Value::as_str).map(str::to_owned);
        schema.retain(|keyword, _| matches!(keyword.as_str(), "type" | "properties" | "required"));
    }
    Ok((schema.into(), remarks))
}

fn count_uses(shapes: &Shapes<'_>, root: ShapeId) -> Vec<u32> {
    let mut uses = vec![0; shapes.len()];
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        uses[id.index()] += 1;
        if uses[id.index()] == 1 {
            pending.extend(shapes[id].children());
        }
    }
    uses
}

struct Writer<'a, 's> {
    document: &'s Document,
    shapes: &'a Shapes<'s>,
    dialect: &'static Dialect,
    trail: Trail<'a>,
    /// By shape; empty where only recursion makes a definition.
    uses: Vec<u32>,
    open: Vec<ShapeId>,
    names: AHashMap<ShapeId, String>,
    definitions: Keywords,
    nodes: usize,
    /// Running totals of what the dialect limits in sum.
    enum_values: usize,
    max_items: usize,
}

/// One subschema being written.
#[derive(Default)]
struct Draft {
    schema: Keywords,
    /// Rules in words.
    expected: Vec<String>,
    /// Whole sentences.
    remarks: Vec<String>,
}

impl Draft {
    fn set(&mut self, keyword: &str, value: impl Into<Value>) {
        self.schema.insert(keyword.into(), value.into());
    }

    fn finish(mut self) -> Keywords {
        if !self.expected.is_empty() {
            self.remarks.insert(0, format!("Expected: {}.", self.expected.join("; ")));
        }
        if !self.remarks.is_empty() {
            let own = self.schema.get("description").and_then(Value::as_str).filter(|text| !text.is_empty());
            let lines: Vec<&str> = own.into_iter().chain(self.remarks.iter().map(String::as_str)).collect();
            let description = lines.join("\n");
            self.set("description", description);
        }
        self.schema
    }
}

impl<'s> Writer<'_, 's> {
    fn within(&mut self, segment: &str, id: ShapeId) -> Result<Keywords, Refusal> {
        self.trail.path.push(segment.to_owned());
        let schema = self.subschema(id)?;
        self.trail.path.pop();
        Ok(schema)
    }

    fn subschema(&mut self, id: ShapeId) -> Result<Keywords, Refusal> {
        let Some(stem) = self.shapes[id].name else { return self.inline(id, false) };
        let is_shared = self.uses.get(id.index()).is_some_and(|&uses| uses > 1);
        if !self.names.contains_key(&id) && (is_shared || self.open.contains(&id)) {
            let numbered = |number| if number == 1 { stem.to_owned() } else { format!("{stem}_{number}") };
            let name = (1..).map(numbered).find(|name| !self.definitions.contains_key(name)).unwrap_or_default();
            self.names.insert(id, name.clone());
            self.definitions.insert(name.clone(), Value::Null);
            let definition = self.inline(id, false)?;
            self.definitions.insert(name, definition.into());
        }
        match self.names.get(&id) {
            Some(name) => Ok(keywords::object([("$ref", format!("#/$defs/{name}").into())])),
            None => self.inline(id, false),
        }
    }

    fn inline(&mut self, id: ShapeId, is_root: bool) -> Result<Keywords, Refusal> {
        self.nodes += 1;
        if self.nodes > limits::DOCUMENT_NODES || self.open.len() > 4 * limits::NESTING {
            return Err(self
                .trail
                .refuse("the document is too large with its references inlined", super::DECLARE_LESS));
        }
        let shape = &self.shapes[id];
        if let Some(source @ Value::Object(written)) = shape.source
            && is_fit(written, self.dialect, false)
            && let Value::Object(mut published) = self.document.publish(source)
        {
            published.shift_remove("$schema");
            return Ok(published);
        }
        self.open.push(id);
        let mut draft = Draft::default();
        self.form(&shape.form, is_root, &mut draft)?;
        self.open.pop();
        self.keywords(id, &mut draft);
        self.rules(id, is_root, &mut draft);
        Ok(draft.finish())
    }

    fn form(&mut self, form: &Form<'s>, is_root: bool, draft: &mut Draft) -> Result<(), Refusal> {
        match form {
            Form::Any => {}
            Form::Never if self.dialect.keywords.is_none() => draft.set("not", Keywords::new()),
            Form::Never => {
                draft.set("type", "string");
                draft.remarks.push("No value is accepted here.".into());
            }
            Form::Null => draft.set("type", "null"),
            Form::Boolean => draft.set("type", "boolean"),
            Form::Integer => draft.set("type", "integer"),
            Form::Number => draft.set("type", "number"),
            Form::String => draft.set("type", "string"),
            Form::Choice(choices) => self.choices(choices, draft),
            Form::Array(array) => self.array(array, draft)?,
            Form::Object(object) => self.object(object, draft)?,
            Form::Alias(target) if is_root => draft.schema = self.inline(*target, true)?,
            Form::Alias(target) => draft.schema = self.subschema(*target)?,
            Form::Union(union) => self.union(&union.members, draft)?,
            Form::Pairs { key, value } => {
                let properties = json!({"key": self.subschema(*key)?, "value": self.within(EACH, *value)?});
                let mut pair = keywords::object([
                    ("type", "object".into()),
                    ("properties", properties),
                    ("required", json!(["key", "value"])),
                ]);
                pair.extend(self.dialect.closes_objects.then(|| ("additionalProperties".into(), false.into())));
                draft.set("type", "array");
                draft.set("items", pair);
                draft.remarks.push("A map, as a list of entries with distinct keys.".into());
            }
            Form::Embedded(declared) => {
                draft.set("type", "string");
                draft.remarks.push(self.embedded(*declared));
            }
        }
        Ok(())
    }

    fn embedded(&self, declared: ShapeId) -> String {
        let mut schema = self.shapes[declared].source.and_then(Value::as_object).cloned().unwrap_or_default();
        schema.retain(|keyword, _| keywords::asserts(keyword));
        match self.shapes.kinds(declared) {
            Kinds::ALL if schema.is_empty() => "Any value, written as JSON text inside this string.".into(),
            kinds if schema.keys().all(|keyword| keyword == "type") => {
                format!("A JSON {kinds}, written as text inside this string.")
            }
            _ => format!("JSON, written as text inside this string: {}.", self.in_words(schema, prose::satisfying)),
        }
    }

    /// A phrase for `schema`, with the definitions that it needs where those are of a size worth reading.
    fn in_words(&self, schema: Keywords, phrase: impl Fn(&Keywords) -> String) -> String {
        const LONGEST: usize = 4000;
        let mut schema = Value::from(schema);
        let used = self.document.normal().map(|root| definitions_used(root, &schema)).unwrap_or_default();
        let mut room = LONGEST;
        let fitting = used.into_iter().map_while(|(name, target)| {
            room = room.checked_sub(target.to_string().len())?;
            Some((name.to_owned(), target.clone()))
        });
        let definitions: Keywords = fitting.collect();
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        self.document.publish(&schema).as_object().map(phrase).unwrap_or_default()
    }

    fn choices(&mut self, choices: &[Choice<'s>], draft: &mut Draft) {
        let values = || choices.iter().map(Choice::wire);
        let types: Vec<Value> = values()
            .fold(Kinds::NONE, |kinds, value| kinds | Kinds::of(value))
            .types()
            .map(|(name, _)| name.into())
            .collect();
        draft.set("type", if types.len() == 1 { types[0].clone() } else { types.into() });
        let limits = &self.dialect.limits;
        let characters = || values().filter_map(Value::as_str).map(str::len).sum::<usize>();
        if self.enum_values + choices.len() > limits.enum_values
            || (choices.len() > 250 && characters() > limits.large_enum_characters)
        {
            self.trail
                .note("the choices exceed the provider's limit, so they are said in the description and enforced here");
            draft.expected.push(prose::one_of(values()));
        } else {
            self.enum_values += choices.len();
            draft.set("enum", values().cloned().collect::<Value>());
        }
    }

    fn array(&mut self, array: &Array, draft: &mut Draft) -> Result<(), Refusal> {
        draft.set("type", "array");
        if !array.prefix.is_empty() {
            let prefix = array.prefix.iter().enumerate().map(|(position, &id)| self.within(&position.to_string(), id));
            draft.set("prefixItems", prefix.collect::<Result<Value, _>>()?);
        }
        let is_full = array.max <= array.prefix.len() && self.dialect.untyped;
        if self.dialect.arrays_need_items || !(is_full || array.rest == crate::shape::ANY) {
            draft.set("items", if is_full { Keywords::new() } else { self.within(EACH, array.rest)? });
        }
        for (keyword, bound, unbounded) in [("minItems", array.min, 0), ("maxItems", array.max, usize::MAX)] {
            if bound != unbounded {
                self.constraint(keyword, &bound.into(), draft);
            }
        }
        Ok(())
    }

    fn object(&mut self, object: &Object<'s>, draft: &mut Draft) -> Result<(), Refusal> {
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
        draft.set("type", "object");
        let is_map = properties.is_empty()
            && self.dialect.maps
            && !self.shapes.is_never(object.rest)
            && !self.shapes.is_any(object.rest);
        if !is_map {
            draft.set("properties", properties);
        }
        if !required.is_empty() || self.dialect.requires_every_key {
            draft.set("required", required);
        }
        self.other_keys(object, draft)
    }

    fn other_keys(&mut self, object: &Object<'s>, draft: &mut Draft) -> Result<(), Refusal> {
        let is_bare = self.dialect.root == Root::Bare
            && self.open.iter().rev().skip(1).all(|&id| matches!(self.shapes[id].form, Form::Alias(_)));
        let has_keyword = (self.dialect.maps || self.dialect.closes_objects) && !is_bare;
        let source = |id: ShapeId| self.shapes[self.shapes[id].origin.unwrap_or(id)].source.cloned();
        let mut unsaid = Keywords::new();
        match self.shapes.form(object.rest) {
            Form::Never if has_keyword => draft.set("additionalProperties", false),
            Form::Never if object.assembly == Assembly::Object => {
                self.trail.note("the document cannot forbid other keys; they are rejected here");
            }
            Form::Never => {}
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
            draft.expected.push(self.in_words(unsaid, prose::rule));
        }
        Ok(())
    }

    fn union(&mut self, members: &[ShapeId], draft: &mut Draft) -> Result<(), Refusal> {
        let (nulls, others): (Vec<_>, Vec<_>) =
            members.iter().partition(|&&id| matches!(self.shapes.form(id), Form::Null));
        let mut written = others.into_iter().map(|id| self.subschema(id)).collect::<Result<Vec<_>, _>>()?;
        let schema = match written.len() {
            0 => keywords::object([("type", "null".into())]),
            1 => written.remove(0),
            _ => keywords::object([("anyOf", written.into())]),
        };
        draft.schema = if nulls.is_empty() { schema } else { self.nullable(schema) };
        Ok(())
    }

    fn nullable(&mut self, mut schema: Keywords) -> Keywords {
        let null = || json!({"type": "null"});
        let is_plain = !schema
            .keys()
            .any(|keyword| matches!(keyword.as_str(), "const" | "$ref") || keywords::applies_in_place(keyword));
        let has_room = self.enum_values < self.dialect.limits.enum_values || !schema.contains_key("enum");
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

    fn takes(&self, keyword: &str) -> bool {
        self.dialect.keywords.is_none_or(|taken| taken.contains(&keyword))
    }

    fn keywords(&mut self, id: ShapeId, draft: &mut Draft) {
        let shape: &Shape<'s> = &self.shapes[id];
        let has_siblings = !shape.keywords.is_empty() || !shape.rules.is_empty();
        if has_siblings && draft.schema.contains_key("$ref") {
            draft.schema = keywords::object([("anyOf", vec![std::mem::take(&mut draft.schema)].into())]);
        }
        let is_reshaped = matches!(&shape.form, Form::Pairs { .. })
            || matches!(&shape.form, Form::Choice(choices) if choices.iter().any(|choice| choice.spelled.is_some()));
        for &(keyword, value) in &shape.keywords {
            match (keyword, keywords::role(keyword)) {
                ("minItems" | "maxItems", _) => {}
                (_, Role::Constraint(_)) if is_reshaped => self.say(keyword, value, draft),
                (_, Role::Constraint(_)) => self.constraint(keyword, value, draft),
                ("description", _) => {
                    // What the target of an alias says, its rules included, follows the alias's own words.
                    let inner = draft.schema.insert(keyword.into(), value.clone()).filter(|inner| inner != value);
                    let inner = inner.as_ref().and_then(Value::as_str);
                    draft.remarks.extend(inner.map(|text| {
                        text.strip_prefix(value.as_str().unwrap_or_default()).unwrap_or(text).trim().to_owned()
                    }));
                }
                ("default" | "example" | "examples", _)
                    if !self.takes(keyword) || (!value.is_null() && self.shapes.decodes(id)) =>
                {
                    self.trail.note(format!("{keyword} is said in the description"));
                    draft.remarks.extend(
                        (!value.is_null())
                            .then(|| format!("{}{}: {value}.", keyword[..1].to_uppercase(), &keyword[1..])),
                    );
                }
                _ if self.takes(keyword) => draft.set(keyword, value.clone()),
                ("contentEncoding" | "contentMediaType", _) => {
                    draft.expected.push(format!("{} content", value.as_str().unwrap_or_default()))
                }
                _ => self.trail.note(format!("the annotation {keyword} is left out")),
            }
        }
    }

    fn constraint(&mut self, keyword: &str, value: &Value, draft: &mut Draft) {
        const EXACT_IN_A_FLOAT: f64 = (1u64 << 53) as f64;
        let (dialect, text) = (self.dialect, value.as_str().unwrap_or_default());
        let is_taken = self.takes(keyword)
            && match keyword {
                "format" => dialect.keywords.is_none() || dialect.formats.contains(&text),
                "pattern" => dialect.takes_pattern(text),
                "minItems" => keywords::count(value) <= dialect.limits.min_items,
                "maxItems" => self.max_items.saturating_add(keywords::count(value)) <= dialect.limits.max_items,
                _ => !dialect.float_bounds || value.as_f64().is_none_or(|bound| bound.abs() < EXACT_IN_A_FLOAT),
            };
        if !is_taken {
            return self.say(keyword, value, draft);
        }
        if keyword == "maxItems" {
            self.max_items = self.max_items.saturating_add(keywords::count(value));
        }
        draft.set(keyword, value.clone());
    }

    fn say(&mut self, keyword: &str, value: &Value, draft: &mut Draft) {
        self.trail.note(format!("{keyword} is said in the description and enforced here"));
        draft.expected.push(prose::constraint(keyword, value));
    }

    fn rules(&mut self, id: ShapeId, is_root: bool, draft: &mut Draft) {
        for rule in &self.shapes[id].rules {
            let is_kept = (!is_root || self.dialect.root == Root::Object)
                && is_fit(&rule.schema, self.dialect, false)
                && !rule.schema.keys().any(|keyword| draft.schema.contains_key(keyword))
                && !self.shapes.decodes(id);
            if is_kept && let Value::Object(published) = self.document.publish(&rule.schema.clone().into()) {
                draft.schema.extend(published);
                continue;
            }
            let keyword = rule.schema.keys().next().map_or("a rule", String::as_str);
            self.trail.note(format!("{keyword} is said in the description and enforced here"));
            draft
                .expected
                .push(rule.phrase.map_or_else(|| self.in_words(rule.schema.clone(), prose::rule), str::to_owned));
        }
    }
}
