//! Whether a dialect takes a name as it is written.

use ahash::AHashMap;

use super::features::NameRule;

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
    ///
    /// `tried` has the last number of each stem, so that none is tried twice for many names.
    pub(crate) fn respell(
        &self,
        name: &str,
        taken: impl Fn(&str) -> bool,
        tried: &mut AHashMap<String, usize>,
    ) -> String {
        let mut stem: String = name.chars().map(|c| if Self::allows(self.rest, c) { c } else { '_' }).collect();
        if !stem.starts_with(|first| Self::allows(self.first, first)) {
            stem.insert(0, '_');
        }
        stem.truncate(self.longest);
        let last = tried.entry(stem.clone()).or_default();
        let numbered = |number: usize| {
            let suffix = if number == 1 { String::new() } else { format!("_{number}") };
            format!("{}{suffix}", &stem[..stem.len().min(self.longest - suffix.len())])
        };
        (*last + 1..)
            .inspect(|&number| *last = number)
            .map(numbered)
            .find(|candidate| !taken(candidate))
            .unwrap_or(stem)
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
