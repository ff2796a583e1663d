//! A finished document, against its provider's size limits.

use ahash::AHashMap;
use serde_json::Value;

use super::features::Dialect;
use super::trim::Quantity;
use super::{DECLARE_LESS, EACH, Refusal, graph};
use crate::schema::{definition, keywords};

/// What a document takes of the limits that are summed over a request.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    optionals: usize,
    unions: usize,
}

/// A limit that a document breaks.
pub(super) struct Overrun {
    pub refusal: Refusal,
    pub excess: Excess,
}

#[derive(Clone, Copy)]
pub(super) enum Excess {
    Depth,
    /// Too large even to write.
    Size,
    Count(Quantity, usize),
}

const OPTIONALS: &str = "optional properties in one request";
const UNIONS: &str = "union-typed properties in one request";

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

/// Checks the tools of one request.
pub(crate) fn check_request(dialect: &Dialect, most_tools: usize, tools: &[Usage]) -> Result<(), Refusal> {
    const FEWER: &str = "send fewer tools (a router picks them for a query), or use a dialect that is not strict";
    over("tools in one request", tools.len(), most_tools, FEWER)?;
    let (optionals, unions) =
        (tools.iter().map(|tool| tool.optionals).sum(), tools.iter().map(|tool| tool.unions).sum());
    over(OPTIONALS, optionals, dialect.limits.optionals, FEWER)?;
    over(UNIONS, unions, dialect.limits.unions, FEWER)
}

pub(super) fn measure(root: &Value, dialect: &Dialect) -> Result<Usage, Overrun> {
    let limits = &dialect.limits;
    if dialect.keywords.is_none() {
        return Ok(Usage::default());
    }
    let (heights, usage) = Default::default();
    let mut tally = Tally { root, cycles: cycles(root), cycle: None, heights, properties: 0, characters: 0, usage };
    let mut deepest = tally.deepest(root);
    // Those that only their own cycle refers to.
    for (name, target) in root["$defs"].as_object().into_iter().flatten() {
        deepest = std::cmp::max_by_key(tally.definition(name, target), deepest, Vec::len);
    }
    if deepest.len() > limits.depth {
        let path = deepest.iter().rev().skip(1).take(limits.depth).map(|&segment| segment.to_owned()).collect();
        let reason = format!("it is nested more than {} levels deep", limits.depth);
        return Err(Overrun {
            refusal: Refusal { path, reason, suggestion: DECLARE_LESS.into() },
            excess: Excess::Depth,
        });
    }
    let counts = [
        (Quantity::Properties, "properties", tally.properties, limits.properties),
        (Quantity::Characters, "characters of names and choices", tally.characters, limits.characters),
        (Quantity::Optionals, OPTIONALS, tally.usage.optionals, limits.optionals),
        (Quantity::Unions, UNIONS, tally.usage.unions, limits.unions),
    ];
    for (quantity, what, count, limit) in counts {
        over(what, count, limit, DECLARE_LESS)
            .map_err(|refusal| Overrun { refusal, excess: Excess::Count(quantity, count - limit) })?;
    }
    Ok(tally.usage)
}

/// The cycle of each definition that lies on one.
fn cycles(root: &Value) -> AHashMap<&str, usize> {
    let definitions: Vec<_> = root["$defs"].as_object().into_iter().flatten().collect();
    let positions: AHashMap<_, _> = definitions.iter().enumerate().map(|(at, (name, _))| (name.as_str(), at)).collect();
    let referred = |at: usize| {
        let (mut found, mut pending) = (Vec::new(), vec![definitions[at].1]);
        while let Some(schema) = pending.pop() {
            found.extend(definition(root, &schema["$ref"]).map(|(name, _)| positions[name]));
            pending.extend(schema.as_object().into_iter().flat_map(keywords::children).map(|(_, child)| child));
        }
        found
    };
    let groups = graph::cycles(definitions.len(), referred);
    positions.into_iter().filter_map(|(name, at)| Some((name, groups[at]?))).collect()
}

struct Tally<'d> {
    root: &'d Value,
    cycles: AHashMap<&'d str, usize>,
    /// That of the definition being measured. Going round it adds no depth.
    cycle: Option<usize>,
    /// The deepest path in each definition.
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
                ("$ref", _) => match definition(self.root, value) {
                    Some((name, _)) if self.cycle.is_some() && self.cycles.get(name) == self.cycle.as_ref() => {}
                    Some((name, target)) => consider(None, self.definition(name, target)),
                    None => {}
                },
                _ => {}
            }
        }
        deepest.extend(is_container.then_some(""));
        deepest
    }

    fn definition(&mut self, name: &'d str, target: &'d Value) -> Vec<&'d str> {
        if !self.heights.contains_key(name) {
            self.characters += name.len();
            let outer = std::mem::replace(&mut self.cycle, self.cycles.get(name).copied());
            let deepest = self.deepest(target);
            self.cycle = outer;
            self.heights.insert(name, deepest);
        }
        self.heights[name].clone()
    }
}
