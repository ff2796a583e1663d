//! Number literals: the grammar, and their exact values.

use num_bigint::BigInt;

use super::{Fault, FaultKind, Number};
use crate::limits;

/// The powers of ten that a float holds exactly, as far as eighteen digits need them.
const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

/// Appends the digits at `pos` to `value`, which wraps around, and returns where they end.
#[inline]
fn digits(bytes: &[u8], mut pos: usize, value: &mut u64) -> usize {
    while let Some(digit @ 0..=9) = bytes.get(pos).map(|byte| byte.wrapping_sub(b'0')) {
        *value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
        pos += 1;
    }
    pos
}

/// Reads the number at `start` and returns where it ends.
#[inline(always)]
pub(crate) fn read(text: &str, start: usize) -> Result<(Number, usize), Fault> {
    let bytes = text.as_bytes();
    let negative = bytes.get(start) == Some(&b'-');
    let first = start + usize::from(negative);
    let mut value = 0;
    let point = digits(bytes, first, &mut value);
    let whole = point - first;
    if (1..=18).contains(&whole) && (whole == 1 || bytes[first] != b'0') {
        match bytes.get(point) {
            Some(b'.') => {
                let end = digits(bytes, point + 1, &mut value);
                let fraction = end - point - 1;
                let has_exponent = matches!(bytes.get(end), Some(b'e' | b'E'));
                // Both operands are exact, so the one division rounds correctly.
                if fraction > 0 && whole + fraction <= 18 && value <= 1 << 53 && !has_exponent {
                    let float = value as i64 as f64 / POWERS[fraction];
                    return Ok((Number::Float(if negative { -float } else { float }), end));
                }
            }
            Some(b'e' | b'E') => {}
            _ => return Ok((Number::Int(if negative { -(value as i64) } else { value as i64 }), point)),
        }
    }
    read_any(text, start, first, point)
}

/// The whole grammar. The integer digits run from `first` to `point`.
#[inline(never)]
fn read_any(text: &str, start: usize, first: usize, point: usize) -> Result<(Number, usize), Fault> {
    let bytes = text.as_bytes();
    let some_digits = |from: usize| match digits(bytes, from, &mut 0) {
        end if end == from => Err(Fault::unexpected(FaultKind::BadNumber, bytes, from)),
        end => Ok(end),
    };
    if point == first {
        return Err(Fault::unexpected(FaultKind::BadNumber, bytes, first));
    }
    if point - first > 1 && bytes[first] == b'0' {
        return Err(Fault::new(FaultKind::BadNumber, first));
    }
    let mut end = point;
    if bytes.get(end) == Some(&b'.') {
        end = some_digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = some_digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    let literal = &text[start..end];
    if end == point {
        if point - first > limits::INTEGER_DIGITS {
            return Err(Fault::new(FaultKind::TooManyDigits, start));
        }
        return Ok((literal.parse().map_or(Number::Big, Number::Int), end));
    }
    match literal.parse::<f64>() {
        Ok(float) if float.is_finite() => Ok((Number::Float(float), end)),
        _ => Err(Fault::new(FaultKind::FloatOverflow, start)),
    }
}

/// Where the literal at `start` ends, given that its grammar is right.
#[cold]
pub(super) fn end_of(bytes: &[u8], start: usize) -> usize {
    let mut end = digits(bytes, start + 1, &mut 0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(bytes, end + 1, &mut 0);
    }
    // After the `e` comes a sign or a digit.
    if matches!(bytes.get(end), Some(b'e' | b'E')) { digits(bytes, end + 2, &mut 0) } else { end }
}

/// The integer that a valid literal such as `3.0` or `12e3` stands for exactly, if it is one.
pub(crate) fn exact_integer(literal: &str) -> Option<BigInt> {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = mantissa.trim_start_matches('-').split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole.trim_start_matches('-'), fraction].concat();
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(BigInt::ZERO);
    }
    let shift = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let zeros = u32::try_from(exponent.parse::<i64>().ok()?.checked_add(shift)?).ok()?;
    if significant.len() + zeros as usize > limits::INTEGER_DIGITS {
        return None;
    }
    let magnitude = significant.parse::<BigInt>().ok()? * BigInt::from(10).pow(zeros);
    Some(if literal.starts_with('-') { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_floats_round_as_the_standard_library_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (whole, width) = (rng.u64(..) >> rng.u32(20..64), rng.usize(1..12));
            let literal = format!("{whole}.{:0width$}", rng.u64(..10u64.pow(width as u32)));
            assert_eq!(read(&literal, 0), Ok((Number::Float(literal.parse().unwrap()), literal.len())));
        }
    }

    #[test]
    fn integers_are_exact_on_both_sides_of_64_bits() {
        assert_eq!(read("-9223372036854775808", 0), Ok((Number::Int(i64::MIN), 20)));
        assert_eq!(read("9223372036854775807", 0), Ok((Number::Int(i64::MAX), 19)));
        assert_eq!(read("9223372036854775808", 0), Ok((Number::Big, 19)));
    }

    #[test]
    fn a_number_ends_where_its_grammar_does() {
        for literal in ["0", "-12", "1.50", "1e5", "2.5E-3"] {
            let text = format!("[{literal},7]");
            assert_eq!(read(&text, 1).map(|(_, end)| end), Ok(1 + literal.len()));
            assert_eq!(end_of(text.as_bytes(), 1), 1 + literal.len());
        }
    }

    #[test]
    fn a_cut_number_is_told_from_a_wrong_one() {
        let fault = |text| read(text, 0).unwrap_err().kind;
        for cut in ["-", "1.", "1e", "1e+"] {
            assert_eq!(fault(cut), FaultKind::Truncated, "{cut}");
        }
        for wrong in ["01", "-a", "1.e5", "1e+,"] {
            assert_eq!(fault(wrong), FaultKind::BadNumber, "{wrong}");
        }
        assert_eq!(fault("1e400"), FaultKind::FloatOverflow);
    }

    #[test]
    fn integers_in_float_spelling_are_exact() {
        let exact = |literal| exact_integer(literal).map(|integer| integer.to_string());
        assert_eq!(exact("9007199254740993.0").as_deref(), Some("9007199254740993"));
        assert_eq!(exact("-1.50e1").as_deref(), Some("-15"));
        assert_eq!(exact("1200e-2").as_deref(), Some("12"));
        assert_eq!(exact("-0.0e99999999999999999999").as_deref(), Some("0"));
        assert_eq!(exact("1.0000000000000000001"), None);
        assert_eq!(exact("1e-400"), None);
    }
}
