//! The keywords that restrict a value without giving it a form.

use serde_json::Value;

use super::conjunction::Conjunction;
use super::{Kinds, Rule, Shape};
use crate::json::Kind;
use crate::schema::keywords::{self, Role};

/// The kinds that some keyword speaks of.
pub(super) fn described_kinds(conjunction: &Conjunction<'_>) -> Kinds {
    let keywords = conjunction.parts.iter().flat_map(|part| part.keywords.keys());
    keywords.fold(Kinds::NONE, |kinds, keyword| match (keyword.as_str(), keywords::role(keyword)) {
        ("properties" | "required" | "additionalProperties" | "propertyNames" | "patternProperties", _) => {
            kinds | Kinds::OBJECT
        }
        ("items" | "prefixItems", _) => kinds | Kinds::ARRAY,
        ("format", _) => kinds | Kinds::STRING | Kinds::NUMBER,
        (_, Role::Constraint(kind)) => kinds | kind.into(),
        _ => kinds,
    })
}

/// Of two bounds the tighter stays. Any other repeated constraint becomes a rule.
pub(super) fn take_constraints<'s>(conjunction: &Conjunction<'s>, kinds: Kinds, shape: &mut Shape<'s>) {
    for (keyword, value) in conjunction.parts.iter().flat_map(|part| part.keywords) {
        let Role::Constraint(kind) = keywords::role(keyword) else { continue };
        let applies = kinds.meets(kind) || (keyword == "format" && kinds.meets(Kind::Number));
        if !applies || *value == Value::Bool(false) {
            continue;
        }
        let Some((_, kept)) = shape.keywords.iter_mut().find(|(kept, _)| kept == keyword) else {
            shape.keywords.push((keyword, value));
            continue;
        };
        let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
        match (value.as_f64(), kept.as_f64()) {
            _ if value == *kept => {}
            (Some(new), Some(old)) if new != old && keyword != "multipleOf" => {
                if (new > old) == is_lower {
                    *kept = value;
                }
            }
            // One count, spelled as `2` and as `2.0`.
            (Some(_), Some(_)) if kind != Kind::Number => {}
            _ => shape.rules.push(Rule::constraint(keyword, value)),
        }
    }
}
