//! `multipleOf`, decided on decimal digits: 0.3 is a multiple of 0.1.

use jsonschema_value::numeric_check::satisfies_multiple_of;
use serde_json::Number;

#[derive(Debug)]
pub(crate) struct Divisor {
    exact: Number,
    scaled: Option<i128>,
}

/// A plain decimal of up to 18 digits on each side of its point, in units of its last possible place.
fn scaled(literal: &str) -> Option<i128> {
    const PLACES: usize = 18;
    let (whole, fraction) = literal.trim_start_matches('-').split_once('.').unwrap_or((literal, "0"));
    if whole.len() > PLACES || fraction.len() > PLACES {
        return None;
    }
    let fraction = fraction.parse::<u64>().ok()? * 10u64.pow((PLACES - fraction.len()) as u32);
    Some(i128::from(whole.parse::<i64>().ok()?.abs()) * 10i128.pow(PLACES as u32) + i128::from(fraction))
}

impl Divisor {
    pub(super) fn new(divisor: &Number) -> Self {
        Self { exact: divisor.clone(), scaled: scaled(divisor.as_str()).filter(|&scaled| scaled > 0) }
    }

    pub(crate) fn divides(&self, literal: &str) -> bool {
        match self.scaled.zip(scaled(literal)) {
            Some((divisor, number)) => number % divisor == 0,
            None => literal.parse().is_ok_and(|number| satisfies_multiple_of(&self.exact, &number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divides(divisor: &str, literal: &str) -> bool {
        Divisor::new(&divisor.parse().unwrap()).divides(literal)
    }

    #[test]
    fn decimal_digits_decide_and_not_floats() {
        assert!(divides("0.1", "0.3"));
        assert!(divides("0.01", "-19.99"));
        assert!(!divides("0.1", "0.30000000000000004"));
    }

    #[test]
    fn exponents_and_long_literals_are_judged_too() {
        assert!(divides("0.5", "1.5e1"));
        assert!(divides("3", "300000000000000000000003"));
        assert!(!divides("3", "300000000000000000000004"));
    }
}
