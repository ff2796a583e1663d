//! Whether a dialect takes a name or a pattern as it is written.

use super::features::{Dialect, NameRule};

impl NameRule {
    fn allows(extra: &str, character: char) -> bool {
        character.is_ascii_alphabetic() || extra.contains(character)
    }

    pub(crate) fn accepts(&self, name: &str) -> bool {
        let mut characters = name.chars();
        name.len() <= self.longest
            && characters.next().is_some_and(|first| Self::allows(self.first, first))
            && characters.all(|character| Self::allows(self.rest, character))
    }

    /// An accepted name that is close to `name` and not `taken`.
    pub(crate) fn respell(&self, name: &str, taken: impl Fn(&str) -> bool) -> String {
        let mut stem: String = name.chars().map(|c| if Self::allows(self.rest, c) { c } else { '_' }).collect();
        if !stem.starts_with(|first| Self::allows(self.first, first)) {
            stem.insert(0, '_');
        }
        let numbered = |number: usize| {
            let suffix = if number == 1 { String::new() } else { format!("_{number}") };
            format!("{}{suffix}", &stem[..stem.len().min(self.longest - suffix.len())])
        };
        (1..).map(numbered).find(|candidate| !taken(candidate)).unwrap_or(stem)
    }
}

impl std::fmt::Display for NameRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let class = |extra: &str| {
            let dash = if extra.contains('-') { "-" } else { "" };
            format!("[A-Za-z{}{dash}]", extra.replace('-', "").replace("0123456789", "0-9"))
        };
        write!(f, "{}{}{{0,{}}}", class(self.first), class(self.rest), self.longest - 1)
    }
}

impl Dialect {
    pub(super) fn takes_pattern(&self, pattern: &str) -> bool {
        let mut rest = pattern.as_bytes();
        let mut in_class = false;
        while let [first, after @ ..] = rest {
            let is_taken = match rest {
                _ if in_class => true,
                [b'\\', b'1'..=b'9' | b'k', ..] => self.backtracking,
                [b'(', b'?', b'=' | b'!', ..] | [b'(', b'?', b'<', b'=' | b'!', ..] => self.backtracking,
                [b'\\', b'b' | b'B', ..] => self.word_boundaries,
                [b'{' | b',', digits @ ..] => {
                    let digits = digits.iter().take_while(|digit| digit.is_ascii_digit());
                    let count = digits.fold(0usize, |count, digit| {
                        count.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
                    });
                    count <= self.limits.repetition
                }
                _ => true,
            };
            if !is_taken {
                return false;
            }
            in_class = *first == b'[' || (in_class && *first != b']');
            rest = if *first == b'\\' { after.get(1..).unwrap_or_default() } else { after };
        }
        true
    }
}
