//! Enums. Constraints beside one are settled here, by dropping the choices that break them.

use serde_json::Value;

use super::Compiler;
use crate::plan::{Bounds, Choices, Divisor, Exact, Node};
use crate::schema::{Format, Pattern, SchemaError, keywords};
use crate::shape::{Choice, Shape};

impl<'s> Compiler<'_, 's> {
    pub(super) fn choices(&mut self, shape: &Shape<'s>, choices: &[Choice<'s>]) -> Result<Node, SchemaError> {
        let bounds = Bounds::new(&shape.keywords, self.document.options.formats);
        let mut numbered = Vec::with_capacity(choices.len());
        for choice in choices {
            if self.admits(shape, bounds.as_deref(), &choice.declared)? {
                numbered.push((choice, self.constant(choice.declared.clone().into_owned(), choice.hook).0));
            }
        }
        let decodes = choices.iter().any(|choice| choice.spelled.is_some() || choice.hook.is_some());
        let mut compiled = Choices::new(numbered.iter().map(|&(choice, number)| (choice.wire(), number)), decodes);
        compiled.ignores_case = shape.ignores_case;
        Ok(Node::Choice(Box::new(compiled)))
    }

    fn admits(&mut self, shape: &Shape<'s>, bounds: Option<&Bounds>, choice: &Value) -> Result<bool, SchemaError> {
        for &(keyword, value) in &shape.keywords {
            let is_met = match (keyword, value, choice) {
                ("minLength", _, Value::String(text)) => text.chars().count() >= keywords::count(value),
                ("maxLength", _, Value::String(text)) => text.chars().count() <= keywords::count(value),
                ("pattern", Value::String(pattern), Value::String(text)) => {
                    self.matches(&*self.document.pattern(pattern)?, text)?
                }
                ("format", Value::String(name), Value::String(text)) if self.document.options.formats => {
                    Format::named(name).is_none_or(|format| format.accepts(text))
                }
                ("multipleOf", Value::Number(divisor), Value::Number(number)) => {
                    Divisor::new(divisor).divides(number.as_str())
                }
                _ => true,
            };
            if !is_met {
                return Ok(false);
            }
        }
        Ok(bounds.is_none_or(|bounds| Exact::of(choice).is_none_or(|number| bounds.broken_by(&number).is_none())))
    }

    /// Matches a pattern against text of the schema's own.
    pub(super) fn matches(&mut self, pattern: &Pattern, text: &str) -> Result<bool, SchemaError> {
        self.budget.spend(text.len() + 16);
        self.budget.check("with its patterns matched against its own names")?;
        pattern.is_match(text, &mut self.pattern_steps).map_err(|_| {
            SchemaError(format!("the pattern {:?} takes more steps than its budget allows", pattern.source))
        })
    }
}
