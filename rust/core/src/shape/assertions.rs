//! The keywords that restrict a value without giving it a form.

use serde_json::Value;

use super::conjunction::{Conjunction, Part};
use super::{Kinds, Rule, Shape};
use crate::json::Kind;
use crate::schema::keywords::{self, Keywords, Role};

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
            _ => shape.rules.push(Rule::new(keywords::object([(keyword, value.clone())]))),
        }
    }
}

pub(super) fn take_rules(part: Part<'_>, rules: &mut Vec<Rule>) {
    let together = |group: &[&str]| -> Keywords {
        group.iter().filter_map(|&keyword| Some((keyword.to_owned(), part.get(keyword)?.clone()))).collect()
    };
    for keyword in part.keywords.keys() {
        rules.push(match keyword.as_str() {
            "not" | "dependentRequired" | "dependentSchemas" => Rule::new(together(&[keyword])),
            "if" => Rule::new(together(&["if", "then", "else"])),
            "contains" => Rule::new(together(&["contains", "minContains", "maxContains"])),
            "patternProperties" => {
                let mut schema = together(&["patternProperties", "additionalProperties"]);
                if let (Some(Value::Object(named)), Some(_)) =
                    (part.get("properties"), part.get("additionalProperties"))
                {
                    schema.insert("properties".into(), named.keys().map(|name| (name.clone(), true)).collect());
                }
                Rule::new(schema)
            }
            // These depend on everything beside them.
            "unevaluatedProperties" | "unevaluatedItems" => {
                let asserting = part.keywords.iter().filter(|(keyword, _)| keywords::asserts(keyword));
                let schema = asserting.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
                let is_closed = part.get(keyword) == Some(&Value::Bool(false));
                Rule { schema, phrase: is_closed.then_some("nothing beyond the declared keys and items") }
            }
            _ => continue,
        });
    }
}
