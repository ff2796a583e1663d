//! Wire shapes, written as the schema that a provider is sent.

mod choices;
mod forms;
mod lone_unions;
mod rules;

use ahash::{AHashMap, AHashSet};
use serde_json::{Value, json};

use super::features::{Dialect, References, Root};
use super::fit::is_fit;
use super::measure::{Excess, Overrun};
use super::trim::{self, Quantity};
use super::{EACH, Note, Trail};
use crate::limits;
use crate::schema::Document;
use crate::schema::keywords::{self, Keywords};
use crate::shape::{Form, ShapeId, Shapes};

/// The schema, and the remarks that a bare root has no place for.
pub(super) fn write<'s>(
    document: &'s Document,
    shapes: &Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    references: References,
    notes: &mut Vec<Note>,
) -> Result<(Value, Option<String>), Overrun> {
    let trail = Trail::new(notes);
    let mut writer = Writer {
        document,
        shapes,
        dialect,
        trail,
        uses: if references == References::Shared { count_uses(shapes, root) } else { Vec::new() },
        open: Vec::new(),
        names: AHashMap::new(),
        definitions: Keywords::new(),
        numbers: AHashMap::new(),
        said: AHashSet::new(),
        sizes: AHashMap::new(),
        bytes: 0,
        most_bytes: limits::DOCUMENT_BYTES,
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
    let mut schema = Value::from(schema);
    if dialect.lone_unions {
        lone_unions::move_siblings_in(&mut schema);
    }
    Ok((schema, remarks))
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
    /// How many definitions have each stem.
    numbers: AHashMap<&'s str, usize>,
    /// The declared definitions that some description already holds, and the sizes of those looked at.
    said: AHashSet<&'s str>,
    sizes: AHashMap<&'s str, usize>,
    nodes: usize,
    bytes: usize,
    most_bytes: usize,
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
    /// Whether this is a root that may hold only `type`, `properties` and `required`.
    fn is_bare(&self, is_root: bool) -> bool {
        is_root && self.dialect.root == Root::Bare
    }

    fn within(&mut self, segment: &str, id: ShapeId) -> Result<Keywords, Overrun> {
        self.trail.path.push(segment.to_owned());
        let schema = self.subschema(id)?;
        self.trail.path.pop();
        Ok(schema)
    }

    fn subschema(&mut self, id: ShapeId) -> Result<Keywords, Overrun> {
        let Some(stem) = self.shapes[id].name else { return self.inline(id, false) };
        let is_shared = self.uses.get(id.index()).is_some_and(|&uses| uses > 1);
        if !self.names.contains_key(&id) && (is_shared || self.open.contains(&id)) {
            let numbered = |number| if number == 1 { stem.to_owned() } else { format!("{stem}_{number}") };
            let last = self.numbers.entry(stem).or_default();
            let name = (*last + 1..)
                .inspect(|&number| *last = number)
                .map(numbered)
                .find(|name| !self.definitions.contains_key(name))
                .unwrap_or_default();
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

    fn grow(&mut self, nodes: usize, bytes: usize) -> Result<(), Overrun> {
        (self.nodes, self.bytes) = (self.nodes + nodes, self.bytes + bytes);
        // Few documents get this far, so the schema is not measured before.
        if self.bytes > self.most_bytes && self.most_bytes == limits::DOCUMENT_BYTES {
            self.most_bytes += 4 * trim::bytes(self.document.declared());
        }
        if self.nodes <= limits::DOCUMENT_NODES
            && self.bytes <= self.most_bytes
            && self.open.len() <= 4 * limits::NESTING
        {
            return Ok(());
        }
        let refusal = self.trail.refuse("the document is too large with its references inlined", super::DECLARE_LESS);
        Err(Overrun { refusal, excess: Excess::Size })
    }

    fn inline(&mut self, id: ShapeId, is_root: bool) -> Result<Keywords, Overrun> {
        let shape = &self.shapes[id];
        self.grow(1, trim::own_cost(self.shapes, shape, Quantity::Bytes))?;
        if let Some(source @ Value::Object(written)) = shape.source
            && is_fit(written, self.dialect, false)
            && let Value::Object(mut published) = self.document.publish(source)
        {
            self.grow(0, trim::bytes(source))?;
            published.shift_remove("$schema");
            return Ok(published);
        }
        self.open.push(id);
        let mut draft = Draft::default();
        self.form(&shape.form, is_root, &mut draft)?;
        self.open.pop();
        self.keywords(id, is_root, &mut draft);
        self.rules(id, is_root, &mut draft);
        self.grow(0, draft.expected.iter().chain(&draft.remarks).map(String::len).sum())?;
        Ok(draft.finish())
    }

    fn form(&mut self, form: &Form<'s>, is_root: bool, draft: &mut Draft) -> Result<(), Overrun> {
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
            Form::Object(object) => self.object(object, self.is_bare(is_root), draft)?,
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
                pair.extend(self.dialect.lists_order.then(|| ("propertyOrdering".into(), json!(["key", "value"]))));
                draft.set("type", "array");
                draft.set("items", pair);
                draft.remarks.push("A map, as a list of entries with distinct keys.".into());
            }
            Form::Embedded(declared) => {
                draft.set("type", "string");
                let words = self.embedded(*declared);
                draft.remarks.push(words);
            }
        }
        Ok(())
    }
}
