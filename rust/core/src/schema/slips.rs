//! Slips in third-party schemas that can mean only one thing, put right before the schema is checked.

use std::borrow::Cow;
use std::sync::LazyLock;

use jsonschema::Draft;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::keywords::{self, Holds, Keywords, Role};
use super::{Note, Trail, all_distinct};

/// The schema as it was meant, if it has slips.
pub(super) fn mend(schema: &Value) -> Option<(Value, Vec<Note>)> {
    let draft = Draft::default().detect(schema);
    let has_slip = |schema: &Keywords| schema.iter().any(|(keyword, value)| is_slip(keyword, value, draft));
    if !keywords::any_within(schema, &has_slip) {
        return None;
    }
    let (mut mended, mut notes) = (schema.clone(), Vec::new());
    Mender { draft, trail: Trail::new(&mut notes) }.schema(&mut mended, Place::Root);
    (!notes.is_empty()).then_some((mended, notes))
}

fn is_slip(keyword: &str, value: &Value, draft: Draft) -> bool {
    match (keyword, value) {
        // A null type may be YAML's spelling of "null".
        ("type" | "const" | "$ref", Value::Null) => false,
        (_, Value::Null) => keywords::asserts(keyword) || matches!(keyword, "description" | "title" | "examples"),
        ("required", Value::Bool(_)) | ("nullable", Value::Bool(true)) => true,
        ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => draft != Draft::Draft4,
        ("items", Value::Array(_)) => draft == Draft::Draft202012,
        ("required", Value::Array(names)) => !all_distinct(names),
        ("properties", Value::Array(none)) => none.is_empty(),
        ("examples", one) => draft == Draft::Draft202012 && !one.is_array(),
        ("$id", Value::String(id)) => draft == Draft::Draft202012 && id.starts_with("#/"),
        ("type", Value::Array(names)) => names.iter().any(|name| name == "any"),
        ("type", name) => name == "any",
        ("pattern", Value::String(pattern)) => from_python(pattern) != *pattern,
        ("patternProperties", Value::Object(named)) => named.keys().any(|pattern| from_python(pattern) != *pattern),
        _ => false,
    }
}

/// A pattern with Python's named groups and anchors in the syntax of ECMA 262.
fn from_python(pattern: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\\.|\[(?:\\.|[^\]\\])*\]|\(\?P<(?<group>\w+)>|\(\?P=(?<back>\w+)\)")
            .expect("it is a valid pattern")
    });
    if !["(?P", r"\A", r"\Z", r"\z"].iter().any(|token| pattern.contains(token)) {
        return pattern.into();
    }
    // Without its name, a group is the same in every syntax.
    let needs_names = pattern.contains("(?P=");
    TOKEN.replace_all(pattern, |found: &Captures<'_>| match (&found[0], found.name("group"), found.name("back")) {
        (r"\A", ..) => "^".into(),
        (r"\Z" | r"\z", ..) => "$".into(),
        (_, Some(name), _) if needs_names => format!("(?<{}>", name.as_str()),
        (_, Some(_), _) => "(".into(),
        (.., Some(name)) => format!(r"\k<{}>", name.as_str()),
        (other, ..) => other.to_owned(),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Root,
    /// A property, an item or the value of another key.
    Child,
    /// A definition or a member of a combinator, which does not know what it describes.
    Part,
}

struct Mender<'n> {
    draft: Draft,
    trail: Trail<'n>,
}

impl Mender<'_> {
    fn schema(&mut self, schema: &mut Value, place: Place) {
        let Value::Object(schema) = schema else { return };
        let slips = schema.iter().filter(|(keyword, value)| is_slip(keyword, value, self.draft));
        let mut slips: Vec<_> = slips.map(|(keyword, _)| keyword.clone()).collect();
        // It may move the other keywords.
        slips.sort_by_key(|keyword| keyword == "nullable");
        for keyword in slips {
            if let Some(message) = mend_keyword(schema, &keyword, place) {
                self.trail.note(message);
            }
        }
        collect_required(schema);
        for (keyword, value) in schema {
            match (keyword.as_str(), keywords::holds(keyword), value) {
                ("properties", _, Value::Object(named)) => {
                    named.iter_mut().for_each(|(name, child)| self.child(name, child))
                }
                ("items" | "additionalProperties", _, child @ Value::Object(_)) => self.child("*", child),
                (_, Holds::NamedSchemas, Value::Object(named)) => {
                    named.values_mut().for_each(|part| self.schema(part, Place::Part))
                }
                (_, Holds::Schemas, Value::Array(listed)) => {
                    listed.iter_mut().for_each(|part| self.schema(part, Place::Part))
                }
                (_, Holds::Schemas, part) => self.schema(part, Place::Part),
                _ => {}
            }
        }
    }

    fn child(&mut self, segment: &str, schema: &mut Value) {
        self.trail.path.push(segment.to_owned());
        self.schema(schema, Place::Child);
        self.trail.path.pop();
    }
}

/// Lists the properties that say `required: true` themselves, as in draft 3.
fn collect_required(schema: &mut Keywords) {
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let listed: ahash::AHashSet<_> = schema.get("required").and_then(Value::as_array).into_iter().flatten().collect();
    let names = properties.filter(|(_, own)| own["required"] == true).map(|(name, _)| Value::from(name.as_str()));
    let names: Vec<_> = names.filter(|name| !listed.contains(name)).collect();
    if !names.is_empty()
        && let Value::Array(required) = schema.entry("required").or_insert_with(|| json!([]))
    {
        required.extend(names);
    }
}

/// Says what was done. `None` leaves the keyword, which has no one meaning there.
fn mend_keyword(schema: &mut Keywords, keyword: &str, place: Place) -> Option<String> {
    let value = schema.get(keyword)?.clone();
    let meaning = match (keyword, &value) {
        (_, Value::Null) | ("$id", _) => "left out",
        ("required", Value::Array(names)) => {
            let mut seen = ahash::AHashSet::new();
            schema[keyword] = names.iter().filter(|&name| seen.insert(name)).cloned().collect();
            return Some("a name that required repeats is read once".into());
        }
        ("properties", _) => {
            schema[keyword] = json!({});
            return Some("properties: [] is read as an empty object".into());
        }
        ("examples", _) => {
            schema[keyword] = json!([value]);
            return Some("examples is no list, so it is read as one example".into());
        }
        ("required", Value::Bool(true)) if place == Place::Part => return None,
        ("required", _) => "in draft 3",
        ("type", _) => "any type",
        ("nullable", _) if place == Place::Root => return None,
        ("nullable", _) => {
            allow_null(schema);
            "in OpenAPI 3.0"
        }
        ("exclusiveMinimum" | "exclusiveMaximum", _) => {
            let inclusive = if keyword.ends_with("Minimum") { "minimum" } else { "maximum" };
            match (value == true).then(|| schema.shift_remove(inclusive)).flatten().filter(Value::is_number) {
                Some(bound) => schema[keyword] = bound,
                None if value == true => return None,
                None => drop(schema.shift_remove(keyword)),
            }
            return Some(format!("{keyword}: {value} is read as in draft 4"));
        }
        ("items", _) if schema.contains_key("prefixItems") => return None,
        ("items", Value::Array(positions)) => {
            schema.shift_remove("items");
            schema.extend((!positions.is_empty()).then(|| ("prefixItems".into(), value.clone())));
            let rest = schema.shift_remove("additionalItems").filter(|rest| !rest.is_null());
            schema.extend(rest.map(|rest| ("items".into(), rest)));
            return Some("the list in items is read as prefixItems".into());
        }
        _ => {
            schema[keyword] = match value {
                Value::Object(named) => {
                    named.into_iter().map(|(key, own)| (from_python(&key).into_owned(), own)).collect()
                }
                pattern => from_python(pattern.as_str()?).into(),
            };
            return Some(format!("the groups and anchors in {keyword} are read as in Python"));
        }
    };
    schema.shift_remove(keyword);
    Some(format!("{keyword}: {value} is read as {meaning}"))
}

fn allow_null(schema: &mut Keywords) {
    let reaches_null =
        |keyword: &String| matches!(keyword.as_str(), "$ref" | "const") || keywords::applies_in_place(keyword);
    if schema.keys().any(reaches_null) {
        let moves = |keyword: &String| {
            !matches!(keywords::role(keyword), Role::Annotation | Role::Housekeeping)
                || matches!(keyword.as_str(), "dependencies" | "additionalItems")
        };
        let (mut inner, outer): (Keywords, Keywords) =
            std::mem::take(schema).into_iter().partition(|(keyword, _)| moves(keyword));
        let mut members = match (inner.len(), inner.get_mut("anyOf")) {
            (1, Some(Value::Array(members))) => std::mem::take(members),
            _ => vec![inner.into()],
        };
        members.push(json!({"type": "null"}));
        *schema = outer;
        schema.insert("anyOf".into(), members.into());
        return;
    }
    for (keyword, spelled) in [("type", json!("null")), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(listed)) if !listed.contains(&spelled) => listed.push(spelled),
            Some(name @ Value::String(_)) if keyword == "type" && *name != spelled => {
                *name = json!([name.take(), spelled])
            }
            _ => {}
        }
    }
}
