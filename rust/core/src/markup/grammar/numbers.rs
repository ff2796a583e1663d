//! Regexes for the numbers in a range.

use super::lark::quantifier;

/// The most digits on either side of the point. With them, no float overflows.
const DIGITS: usize = 40;
/// No bound that is closer to zero is spelled out.
const TINY: f64 = 1e-20;

/// The integers from `min` to `max`, where `None` is no bound. `None` if there are none.
pub(super) fn integers(min: Option<i64>, max: Option<i64>) -> Option<String> {
    let magnitudes = |low: i128, high: Option<i128>| {
        let high = high.map_or_else(|| "9".repeat(DIGITS), |high| high.to_string());
        between(&low.to_string(), &high, false)
    };
    let (min, max) = (min.map(i128::from), max.map(i128::from));
    if min.zip(max).is_some_and(|(min, max)| min > max) {
        return None;
    }
    let mut alternatives = Vec::new();
    if max.is_none_or(|max| max >= 0) {
        alternatives.push(magnitudes(min.unwrap_or(0).max(0), max));
    }
    if min.is_none_or(|min| min < 0) {
        alternatives.push(format!("-{}", magnitudes(-max.unwrap_or(-1).min(-1), min.map(|min| -min))));
    }
    // JSON Schema takes 3.0 for an integer. Past 2^53, a float would not be the integer that is written.
    let is_exact = |bound: Option<i128>| bound.is_some_and(|bound| bound.abs() < 1 << 53);
    let fraction = if is_exact(min) && is_exact(max) { r"(\.0)?" } else { "" };
    Some(format!("({}){fraction}", alternatives.join("|")))
}

/// The numbers from `min` to `max`; `None` if there are none that can be spelled.
pub(super) fn floats(min: f64, max: f64) -> Option<String> {
    let positive = magnitudes(min.max(0.0), max);
    let negative = magnitudes((-max).max(0.0), -min).map(|regex| format!("-{regex}"));
    let alternatives: Vec<_> = positive.into_iter().chain(negative).collect();
    (!alternatives.is_empty()).then(|| alternatives.join("|"))
}

/// The numbers without a sign from `low` to `high`. Only tiny and huge ones may have an exponent.
fn magnitudes(low: f64, high: f64) -> Option<String> {
    const MANTISSA: &str = r"[1-9](\.[0-9]{1,40})?";
    let largest = 10f64.powi(DIGITS as i32 - 1);
    let spelled_low = if low > 0.0 { low.max(TINY) } else { 0.0 };
    let spelled_high = if high < TINY { 0.0 } else { high.min(largest) };
    if low > high || spelled_low > spelled_high {
        return None;
    }
    let mut alternatives = vec![between(&spelled_low.to_string(), &spelled_high.to_string(), true)];
    if low <= 1e-299 && high >= 1e-4 {
        alternatives.push(format!("{MANTISSA}e-(0?[5-9]|[1-9][0-9]|[12][0-9][0-9])"));
    }
    if low <= 1e16 && high >= 1e300 {
        alternatives.push(format!(r"{MANTISSA}e\+?(1[6-9]|[2-9][0-9]|[12][0-9][0-9])"));
    }
    Some(format!("({})", alternatives.join("|")))
}

/// The decimals without a sign from `low` to `high`, which are written without an exponent.
fn between(low: &str, high: &str, has_fraction: bool) -> String {
    let (low_whole, low_fraction) = low.split_once('.').unwrap_or((low, ""));
    let (high_whole, high_fraction) = high.split_once('.').unwrap_or((high, ""));
    let (shortest, longest) = (low_whole.len(), high_whole.len());
    let low = [low_whole, low_fraction].concat();
    let high = [high_whole, high_fraction].concat();
    let of_length = |whole: usize| Digits { whole, has_fraction };
    if shortest == longest {
        return of_length(shortest).from(0, Some(low.as_bytes()), Some(high.as_bytes()));
    }
    let mut alternatives = vec![of_length(shortest).from(0, Some(low.as_bytes()), None)];
    if longest - shortest > 1 {
        let rest = of_length(0).free(0);
        alternatives.push(format!("[1-9][0-9]{}{rest}", quantifier(shortest, longest - 2)));
    }
    alternatives.push(of_length(longest).from(0, Some(b"1"), Some(high.as_bytes())));
    format!("({})", alternatives.join("|"))
}

/// Numbers with a certain count of digits before the point.
struct Digits {
    whole: usize,
    has_fraction: bool,
}

impl Digits {
    /// The digits from `position` on. A bound is given while the earlier digits equal its own; zeros pad it.
    fn from(&self, position: usize, low: Option<&[u8]>, high: Option<&[u8]>) -> String {
        let is_rest = |bound: &[u8], digit: u8| bound.iter().skip(position).all(|&own| own == digit);
        let low = low.filter(|low| !is_rest(low, b'0'));
        let high = high.filter(|high| self.has_fraction || !is_rest(high, b'9'));
        if position == self.whole && !self.has_fraction {
            return String::new();
        }
        let point = if position == self.whole { r"\." } else { "" };
        match (low, high) {
            (None, None) => return self.free(position),
            (None, Some(high)) if is_rest(high, b'0') => return self.zeros(position),
            _ => {}
        }
        let digit = |bound: &[u8]| bound.get(position).copied().unwrap_or(b'0');
        let (least, most) = (low.map_or(b'0', digit), high.map_or(b'9', digit));
        let next = |digit: u8, low, high| format!("{}{}", char::from(digit), self.from(position + 1, low, high));
        let mut alternatives = Vec::new();
        if least == most {
            alternatives.push(next(least, low, high));
        } else {
            let free = (least + u8::from(low.is_some()), most - u8::from(high.is_some()));
            if free.0 <= free.1 {
                alternatives.push(format!(
                    "[{}-{}]{}",
                    char::from(free.0),
                    char::from(free.1),
                    self.free(position + 1)
                ));
            }
            alternatives.extend(low.map(|_| next(least, low, None)));
            alternatives.extend(high.map(|_| next(most, None, high)));
        }
        let may_end = position >= self.whole && low.is_none();
        format!("({point}({})){}", alternatives.join("|"), if may_end { "?" } else { "" })
    }

    fn free(&self, position: usize) -> String {
        self.any_of("[0-9]", position)
    }

    fn zeros(&self, position: usize) -> String {
        self.any_of("0", position)
    }

    /// The digits from `position` on, each of which matches `digit`.
    fn any_of(&self, digit: &str, position: usize) -> String {
        let Some(left) = self.whole.checked_sub(position) else { return format!("{digit}{{0,{DIGITS}}}") };
        let mut regex = String::new();
        if left > 0 {
            regex = format!("{digit}{}", quantifier(left, left));
        }
        if self.has_fraction {
            regex += &format!(r"(\.{digit}{{1,{DIGITS}}})?");
        }
        regex
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    fn whole(regex: Option<String>) -> Regex {
        Regex::new(&format!("^({})$", regex.unwrap())).unwrap()
    }

    #[test]
    fn integers_match_exactly_their_range() {
        for (min, max) in [(0, 0), (-1, 1), (7, 1203), (-450, -9), (100, 199), (-99, 1000)] {
            let regex = whole(super::integers(Some(min), Some(max)));
            for number in -1300..1300 {
                assert_eq!(regex.is_match(&number.to_string()), (min..=max).contains(&number), "{min} {max} {number}");
            }
        }
    }

    #[test]
    fn floats_match_exactly_their_range() {
        for (min, max) in [(0.0, 1.0), (-2.5, 10.05), (0.25, 0.255), (-11.0, -0.5), (f64::MIN, 3.0), (1.5, f64::MAX)] {
            let regex = whole(super::floats(min, max));
            for thousandths in -12_000..12_000 {
                let number = f64::from(thousandths) / 1000.0;
                for text in [number.to_string(), format!("{number:.4}")] {
                    assert_eq!(regex.is_match(&text), (min..=max).contains(&number), "{min} {max} {text}");
                }
            }
        }
    }
}
