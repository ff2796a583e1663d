//! A finished document, against its provider's size limits.

use ahash::AHashMap;
use serde_json::Value;

use super::features::Dialect;
use super::{DECLARE_LESS, EACH, Refusal};
use crate::schema::definition;

/// What a document takes of the limits that are summed over a request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    optionals: usize,
    unions: usize,
}

fn over(what: &str, count: usize, limit: usize, suggestion: &str) -> Result<(), Refusal> {
    if count <= limit {
        return Ok(());
    }
    Err(Refusal {
        path: Vec::new(),
        reason: format!("{count} {what} exceed the limit of {limit}"),
        suggestion: suggestion.into(),
    })
}

impl Usage {
    fn check(self, dialect: &Dialect, suggestion: &str) -> Result<(), Refusal> {
        over("optional properties in one request", self.optionals, dialect.limits.optionals, suggestion)?;
        over("union-typed properties in one request", self.unions, dialect.limits.unions, suggestion)
    }
}

/// Checks the tools of one request.
pub(crate) fn check_request(dialect: &Dialect, most_tools: usize, tools: &[Usage]) -> Result<(), Refusal> {
    const FEWER: &str = "send fewer tools (a router picks them for a query), or use a dialect that is not strict";
    over("tools in one request", tools.len(), most_tools, FEWER)?;
    let (optionals, unions) =
        (tools.iter().map(|tool| tool.optionals).sum(), tools.iter().map(|tool| tool.unions).sum());
    Usage { optionals, unions }.check(dialect, FEWER)
}

pub(super) fn measure(root: &Value, dialect: &Dialect) -> Result<Usage, Refusal> {
    let limits = &dialect.limits;
    if dialect.keywords.is_none() {
        return Ok(Usage::default());
    }
    let mut tally = Tally { root, heights: AHashMap::new(), properties: 0, characters: 0, usage: Usage::default() };
    let deepest = tally.deepest(root);
    if deepest.len() > limits.depth {
        let path = deepest.iter().rev().skip(1).take(limits.depth).map(|&segment| segment.to_owned()).collect();
        return Err(Refusal {
            path,
            reason: format!("it is nested more than {} levels deep", limits.depth),
            suggestion: DECLARE_LESS.into(),
        });
    }
    over("properties", tally.properties, limits.properties, DECLARE_LESS)?;
    over("characters of names and choices", tally.characters, limits.characters, DECLARE_LESS)?;
    tally.usage.check(dialect, "declare less, or use the dialect that is not strict")?;
    Ok(tally.usage)
}

struct Tally<'d> {
    root: &'d Value,
    /// The deepest path in each definition; empty while it is being measured, so that recursion adds nothing.
    heights: AHashMap<&'d str, Vec<&'d str>>,
    properties: usize,
    characters: usize,
    usage: Usage,
}

impl<'d> Tally<'d> {
    /// The keys of the longest chain of containers that starts at `schema`, innermost first, and a blank for `schema`.
    fn deepest(&mut self, schema: &'d Value) -> Vec<&'d str> {
        let mut deepest = Vec::new();
        let mut is_container = false;
        let mut consider = |segment: Option<&'d str>, mut path: Vec<&'d str>| {
            if let (Some(segment), Some(last)) = (segment, path.last_mut()) {
                *last = segment;
            }
            if path.len() > deepest.len() {
                deepest = path;
            }
        };
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    is_container = true;
                    self.properties += properties.len();
                    self.usage.optionals +=
                        properties.len().saturating_sub(schema["required"].as_array().map_or(0, Vec::len));
                    for (name, child) in properties {
                        self.characters += name.chars().count();
                        consider(Some(name), self.deepest(child));
                    }
                }
                ("items" | "additionalProperties", Value::Object(_)) => {
                    is_container = true;
                    consider(Some(EACH), self.deepest(value));
                }
                ("anyOf" | "prefixItems", Value::Array(members)) => {
                    is_container |= keyword == "prefixItems";
                    self.usage.unions += usize::from(keyword == "anyOf");
                    members.iter().for_each(|member| consider(None, self.deepest(member)));
                }
                ("type", Value::Array(_)) => self.usage.unions += 1,
                ("enum", Value::Array(choices)) => {
                    self.characters +=
                        choices.iter().filter_map(Value::as_str).map(|text| text.chars().count()).sum::<usize>();
                }
                ("$ref", _) => consider(None, self.definition(value)),
                _ => {}
            }
        }
        deepest.extend(is_container.then_some(""));
        deepest
    }

    fn definition(&mut self, reference: &Value) -> Vec<&'d str> {
        let Some((name, target)) = definition(self.root, reference) else { return Vec::new() };
        if !self.heights.contains_key(name) {
            self.characters += name.len();
            self.heights.insert(name, Vec::new());
            let deepest = self.deepest(target);
            self.heights.insert(name, deepest);
        }
        self.heights[name].clone()
    }
}
