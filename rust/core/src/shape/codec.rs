//! Strings that stand for the host's own types.

use speedate::{Date, DateTime, Duration, MicrosecondsPrecisionOverflowBehavior, Time, TimeConfig};

/// What a host's schema says of any decimal number.
pub const DECIMAL_PATTERN: &str = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,6})?$";

/// Whether `text` is digits with at most one point after the first, and so matches [`DECIMAL_PATTERN`].
pub(crate) fn is_plain_decimal(text: &str) -> bool {
    let whole = text.bytes().take_while(u8::is_ascii_digit).count();
    whole > 0
        && matches!(&text.as_bytes()[whole..], [] | [b'.', ..])
        && text.bytes().skip(whole + 1).all(|byte| byte.is_ascii_digit())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    DateTime,
    Date,
    Time,
    Duration,
    /// Also takes a number, as its exact digits.
    Decimal,
    Uuid,
    Base64,
    /// On a number: an integer becomes a float, if that loses nothing.
    Float,
}

#[derive(Debug, Clone)]
pub enum Parsed {
    DateTime(DateTime),
    Date(Date),
    Time(Time),
    Duration(Duration),
    Uuid(u128),
    /// The text itself, which the pattern beside the codec has checked.
    Decimal,
}

impl Codec {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "date-time" => Self::DateTime,
            "date" => Self::Date,
            "time" => Self::Time,
            "duration" => Self::Duration,
            "decimal" => Self::Decimal,
            "uuid" => Self::Uuid,
            "base64" => Self::Base64,
            "float" => Self::Float,
            _ => return None,
        })
    }

    /// The value, or `None` where the host's own hook reads the string. The error is what was expected.
    pub(crate) fn read(self, text: &str) -> Result<Option<Parsed>, &'static str> {
        let config = TimeConfig {
            microseconds_precision_overflow_behavior: MicrosecondsPrecisionOverflowBehavior::Truncate,
            unix_timestamp_offset: None,
        };
        let bytes = text.as_bytes();
        let (parsed, expected) = match self {
            Self::DateTime => (
                DateTime::parse_bytes_rfc3339_with_config(bytes, &config)
                    .ok()
                    .filter(|at| at.date.year > 0)
                    .map(Parsed::DateTime),
                "an ISO 8601 date and time, such as 2030-01-31T09:30:00Z",
            ),
            Self::Date => (
                Date::parse_bytes_rfc3339(bytes).ok().filter(|date| date.year > 0).map(Parsed::Date),
                "an ISO 8601 date, such as 2030-01-31",
            ),
            Self::Time => (
                Time::parse_bytes_with_config(bytes, &config).ok().map(Parsed::Time),
                "an ISO 8601 time, such as 09:30:00",
            ),
            Self::Duration => (
                Duration::parse_bytes_with_config(bytes, &config)
                    .ok()
                    .filter(|_| has_fixed_length(text))
                    .map(Parsed::Duration),
                "an ISO 8601 duration without years or months, such as P1DT2H30M",
            ),
            Self::Base64 => return data_encoding::BASE64.decode(bytes).map(|_| None).map_err(|_| "base64 text"),
            Self::Uuid => (uuid(bytes).map(Parsed::Uuid), "the format uuid"),
            Self::Decimal => return Ok(Some(Parsed::Decimal)),
            Self::Float => return Ok(None),
        };
        parsed.map(Some).ok_or(expected)
    }

    /// Whether a text that `read` takes is written in the one way that every library reads alike.
    pub(crate) fn is_canonical(self, text: &str) -> bool {
        match self {
            Self::DateTime => matches!(text.as_bytes().get(10..), Some([b'T', time @ ..]) if is_canonical_time(time)),
            Self::Time => is_canonical_time(text.as_bytes()),
            _ => true,
        }
    }
}

/// With seconds, no more than microseconds, and an offset in hours and minutes.
fn is_canonical_time(time: &[u8]) -> bool {
    let [_, _, b':', _, _, b':', _, _, rest @ ..] = time else { return false };
    let offset = match rest {
        [b'.', fraction @ ..] => match fraction.iter().take_while(|byte| byte.is_ascii_digit()).count() {
            digits @ 1..=6 => &fraction[digits..],
            _ => return false,
        },
        _ => rest,
    };
    matches!(offset, [] | [b'Z'] | [b'+' | b'-', _, _, b':', _, _])
}

fn uuid(text: &[u8]) -> Option<u128> {
    let mut bytes = [0; 16];
    (text.len() == 36).then(|| uuid_simd::parse_hyphenated(text, uuid_simd::Out::from_mut(&mut bytes)).ok())??;
    Some(u128::from_be_bytes(bytes))
}

/// How long a year or a month is would be a guess.
fn has_fixed_length(duration: &str) -> bool {
    let Some(fields) = duration.trim_start_matches(['-', '+']).strip_prefix('P') else { return false };
    let days = fields.split('T').next().unwrap_or_default();
    let mut amounts = days.split_inclusive(|unit: char| unit.is_ascii_alphabetic());
    amounts.all(|amount| !amount.ends_with(['Y', 'M']) || !amount.contains(|digit| ('1'..='9').contains(&digit)))
}
