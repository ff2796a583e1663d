//! Whether a dialect takes a pattern as it is written.

use std::sync::LazyLock;

use regex::Regex;

use super::features::Dialect;

/// Splits a pattern into escapes, classes, the openings of groups, counts and single characters.
fn tokens(pattern: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let escape = r"\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|.)";
        let token = format!(r"(?s){escape}|\[(?:\\.|[^\]\\])*\]|\(\?(?:P?<[=!]?|.)|\{{[0-9]*,?[0-9]*\}}|.");
        Regex::new(&token).expect("it is a valid pattern")
    });
    TOKEN.find_iter(pattern).map(|token| token.as_str())
}

/// The tokens of a pattern, with those inside each class as well.
fn with_class_members(pattern: &str) -> impl Iterator<Item = (&str, bool)> {
    tokens(pattern).flat_map(|token| {
        let members = token.strip_prefix('[').and_then(|class| class.strip_suffix(']')).unwrap_or_default();
        std::iter::once((token, false)).chain(tokens(members).map(|member| (member, true)))
    })
}

fn counts(token: &str) -> impl Iterator<Item = usize> {
    let inner = token.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
    inner.split(',').filter(|count| !count.is_empty()).map(|count| count.parse().unwrap_or(usize::MAX))
}

fn is_quantifier(token: &str) -> bool {
    matches!(token.as_bytes(), b"*" | b"+" | b"?" | [b'{', _, .., b'}'])
}

/// Whether Python's `re` compiles this ECMA 262 pattern. In doubt, no.
fn compiles_in_python(pattern: &str) -> bool {
    let is_set = |token: &str| matches!(token, r"\d" | r"\D" | r"\s" | r"\S" | r"\w" | r"\W");
    let (mut open, mut closed, mut groups) = (Vec::new(), Vec::new(), 0);
    let mut previous = ["", ""];
    with_class_members(pattern).all(|(token, in_class)| {
        let is_in_lookbehind = open.iter().any(|&(opening, _)| matches!(opening, "(?<=" | "(?<!"));
        let is_taken = match token.as_bytes() {
            [b'\\', b'B'] => !in_class,
            [b'\\', letter] if letter.is_ascii_alphabetic() && !b"bdDfnrsStvwW".contains(letter) => false,
            // A set cannot be an end of a range.
            _ if in_class => {
                previous[1] != "-" || previous[0].starts_with('[') || !(is_set(previous[0]) || is_set(token))
            }
            [b'\\', digit @ b'1'..=b'9'] => !is_in_lookbehind && closed.contains(&usize::from(digit - b'0')),
            b"[]" | b"[^]" | b"(?<" => false,
            [b'(', rest @ ..] => {
                groups += usize::from(rest.is_empty());
                open.push((token, rest.is_empty().then_some(groups)));
                matches!(rest, b"" | b"?:" | b"?=" | b"?!" | b"?<=" | b"?<!" | b"?P<")
                    || (previous[1].is_empty() && rest == b"?i")
            }
            b")" => {
                closed.extend(open.pop().and_then(|(_, number)| number).filter(|&number| number < 10));
                true
            }
            // A lookbehind needs a fixed width.
            b"|" => !is_in_lookbehind,
            _ if is_quantifier(token) => {
                !is_in_lookbehind
                    && !matches!(previous[1], "" | "^" | "$" | "|" | r"\b" | r"\B")
                    && (!is_quantifier(previous[1]) || (token == "?" && !is_quantifier(previous[0])))
                    && counts(token).all(|count| count < u32::MAX as usize)
            }
            _ => true,
        };
        // What follows a class must not take the class's last member for an operator.
        previous = [previous[1], if in_class && token != "-" && !is_set(token) { "a" } else { token }];
        is_taken && open.len() < 100
    })
}

/// Whether llama.cpp can turn this pattern into rules: anchored as a whole, with no shorthand class and no lazy repeat.
fn compiles_to_grammar(pattern: &str) -> bool {
    let all: Vec<_> = tokens(pattern).collect();
    let ["^", inner @ .., "$"] = &all[..] else { return false };
    let mut depth = 0usize;
    let is_plain = |(index, &token): (usize, &&str)| match token {
        "(" => {
            depth += 1;
            true
        }
        ")" => {
            depth = depth.saturating_sub(1);
            true
        }
        "|" => depth > 0,
        "^" | "$" => false,
        "?" => !is_quantifier(all[index]),
        _ => !token.starts_with("(?"),
    };
    let is_shorthand =
        |(token, _): (&str, bool)| matches!(token.as_bytes(), [b'\\', letter] if letter.is_ascii_alphanumeric());
    inner.iter().enumerate().all(is_plain) && !with_class_members(pattern).any(is_shorthand)
}

impl Dialect {
    pub(super) fn takes_pattern(&self, pattern: &str) -> bool {
        let is_taken = |(token, in_class): (&str, bool)| match token.as_bytes() {
            // Bedrock takes every escaped digit for a backreference.
            [b'\\', b'0'..=b'9' | b'k'] => self.backtracking,
            _ if in_class => true,
            b"(?=" | b"(?!" | b"(?<=" | b"(?<!" => self.backtracking,
            br"\b" | br"\B" => self.word_boundaries,
            _ => counts(token).all(|count| count <= self.limits.repetition),
        };
        let takes_all = self.backtracking && self.word_boundaries && self.limits.repetition == usize::MAX;
        (takes_all || with_class_members(pattern).all(is_taken))
            && (!self.python_patterns || compiles_in_python(pattern))
            && (!self.becomes_grammar || compiles_to_grammar(pattern))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grammar_takes_plain_anchored_patterns() {
        for pattern in ["^[a-z]+$", "^(a|b)?c{1,3}$", r"^a\.b$"] {
            assert!(compiles_to_grammar(pattern), "{pattern}");
        }
        for pattern in ["a", "^a", r"^a\$", "^a|b$", "^a$|^b$", r"^\d+$", r"^[\w]$", "^a+?$", "^(?:a)$"] {
            assert!(!compiles_to_grammar(pattern), "{pattern}");
        }
    }
}
