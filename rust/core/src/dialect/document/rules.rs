//! Annotations, constraints and rules: as keywords where the dialect takes them, and else in words.

use serde_json::Value;

use super::{Draft, Writer};
use crate::dialect::features::Root;
use crate::dialect::fit::is_fit;
use crate::dialect::trim;
use crate::schema::keywords::{self, Keywords, Role};
use crate::schema::{definition, prose};
use crate::shape::{Form, Kinds, Shape, ShapeId};

impl<'s> Writer<'_, 's> {
    pub(super) fn embedded(&mut self, declared: ShapeId) -> String {
        let shape = &self.shapes[declared];
        let is_definition = |name: &&str| {
            let target = self.document.normal().and_then(|root| root["$defs"].get(name));
            target.zip(shape.source).is_some_and(|(target, source)| std::ptr::eq(target, source))
        };
        let schema: Keywords = match shape.name.filter(|name| self.said.contains(name)).filter(is_definition) {
            Some(name) => keywords::object([("$ref", format!("#/$defs/{name}").into())]),
            None => {
                let asserting = shape.source.and_then(Value::as_object).into_iter().flatten();
                asserting
                    .filter(|(keyword, _)| keywords::asserts(keyword))
                    .map(|(keyword, value)| (keyword.clone(), value.clone()))
                    .collect()
            }
        };
        match self.shapes.kinds(declared) {
            Kinds::ALL if schema.is_empty() => "Any value, written as JSON text inside this string.".into(),
            kinds if schema.keys().all(|keyword| keyword == "type") => {
                format!("A JSON {kinds}, written as text inside this string.")
            }
            _ => format!("JSON, written as text inside this string: {}.", self.in_words(schema, prose::satisfying)),
        }
    }

    /// A phrase for `schema`, with the definitions that it needs where those are of a size worth reading. Each
    /// definition is given once in a document.
    pub(super) fn in_words(&mut self, schema: Keywords, phrase: impl Fn(&Keywords) -> String) -> String {
        const LONGEST: usize = 4000;
        let mut schema = Value::from(schema);
        let root = self.document.normal().unwrap_or(&Value::Null);
        let (mut definitions, mut room, mut is_elsewhere) = (Keywords::new(), LONGEST, false);
        let mut pending = vec![&schema];
        while let Some(part) = pending.pop() {
            pending.extend(part.as_object().into_iter().flat_map(keywords::children).map(|(_, child)| child));
            let Some((name, target)) = definition(root, &part["$ref"]) else { continue };
            if self.said.contains(name) {
                is_elsewhere |= !definitions.contains_key(name);
            } else if let Some(left) = room.checked_sub(*self.sizes.entry(name).or_insert_with(|| trim::bytes(target)))
            {
                room = left;
                self.said.insert(name);
                definitions.insert(name.into(), target.clone());
                pending.push(target);
            }
        }
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        let words = self.document.publish(&schema).as_object().map(phrase).unwrap_or_default();
        if is_elsewhere { words + " (with the $defs in an earlier description)" } else { words }
    }

    fn takes(&self, keyword: &str) -> bool {
        self.dialect.keywords.is_none_or(|taken| taken.contains(&keyword))
    }

    pub(super) fn keywords(&mut self, id: ShapeId, is_root: bool, draft: &mut Draft) {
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
                (_, Role::Constraint(_)) if is_reshaped || self.is_bare(is_root) => self.say(keyword, value, draft),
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
                ("title", _) if shape.keyword("description").is_none() && self.says_more_than_its_key(value) => {
                    self.trail.note("title is said in the description");
                    draft.remarks.extend(value.as_str().map(str::to_owned));
                }
                ("contentEncoding" | "contentMediaType", _) => {
                    draft.expected.push(format!("{} content", value.as_str().unwrap_or_default()))
                }
                _ => self.trail.note(format!("the annotation {keyword} is left out")),
            }
        }
    }

    /// Many a title is only made from the name of its property.
    fn says_more_than_its_key(&self, title: &Value) -> bool {
        let letters = |text: &str| text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
        self.trail.path.last().zip(title.as_str()).is_some_and(|(key, title)| letters(key) != letters(title))
    }

    pub(super) fn constraint(&mut self, keyword: &str, value: &Value, draft: &mut Draft) {
        const EXACT_IN_A_FLOAT: f64 = (1u64 << 53) as f64;
        let (dialect, text) = (self.dialect, value.as_str().unwrap_or_default());
        let is_taken = self.takes(keyword)
            && match keyword {
                "format" => dialect.keywords.is_none() || dialect.formats.contains(&text),
                "pattern" => dialect.takes_pattern(text),
                "minLength" | "maxLength" => keywords::count(value) <= dialect.limits.length,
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

    pub(super) fn rules(&mut self, id: ShapeId, is_root: bool, draft: &mut Draft) {
        let shapes = self.shapes;
        for rule in &shapes[id].rules {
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
