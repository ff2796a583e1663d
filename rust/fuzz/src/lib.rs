//! What the fuzz targets share.

pub mod generate;
pub mod turns;

use serde_json::Value;
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::lenient::{Options, Reading, Target, second_chance, unfence};
use toolwire_core::plan::Plan;
use toolwire_core::run::{Aborted, Json, run_text};

pub fn read(plan: &Plan, text: &str) -> Result<Value, Vec<Issue>> {
    run_text(plan, Str::new(text), 0..text.len(), false, &mut Json(plan))
}

/// Equal as Python would read them: integers exactly, other numbers as floats.
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            let is_float =
                |number: &serde_json::Number| number.as_str().contains(['.', 'e', 'E']) || number.as_str() == "-0";
            if is_float(left) || is_float(right) { left.as_f64() == right.as_f64() } else { left == right }
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, own)| right.get(key).is_some_and(|other| same(own, other)))
        }
        _ => left == right,
    }
}

/// serde_json stops one level short of our limit, and reads one private key as a number.
pub fn serde_can_judge(text: &str) -> bool {
    text.matches(['[', '{']).count() < 128 && !text.contains("$serde")
}

struct Trees<'p>(&'p Plan);

impl Target for Trees<'_> {
    type Value = Value;

    fn read(&mut self, json: Str<'_>, _: bool) -> Result<Result<Value, Vec<Issue>>, Aborted> {
        Ok(read(self.0, json.as_str()))
    }
}

/// `lenient_parse` without a contract.
pub fn lenient(text: &str, options: Options) -> Option<Reading<Value>> {
    let plan = Plan::unconstrained();
    match run_text(&plan, Str::new(text), unfence(text), false, &mut Json(&plan)) {
        Ok(value) => Some(Reading { value, repairs: Vec::new() }),
        Err(issues) => second_chance(Str::new(text), issues, options, &plan, &mut Trees(&plan)).ok(),
    }
}
