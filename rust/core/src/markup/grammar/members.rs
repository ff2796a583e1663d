//! The members of an object and the items of a list: which may come, how often, and in what order.

use super::lark::{Lark, either, optional, repeated, sequence};
use crate::plan::{KeyRules, KeyTest, Object};

/// The most keys that may come in any order. A grammar needs a rule for each set of them.
const ANY_ORDER: usize = 5;

/// Whether the keys of an object must keep their order.
pub(in crate::markup) fn has_fixed_order(object: &Object) -> bool {
    object.fields.iter().filter(|field| !field.is_alias).count() > ANY_ORDER
}

/// A key with its value.
pub(super) struct Member {
    pub expression: String,
    pub is_required: bool,
    /// The position of its field in the object.
    pub position: usize,
}

/// The members of one object.
pub(super) struct Members<'a> {
    pub members: Vec<Member>,
    /// Any other member. Those come last.
    pub other: Option<String>,
    pub separator: &'a str,
}

impl Members<'_> {
    /// Each member at most once, in the order given.
    pub fn in_order(&self, lark: &mut Lark) -> String {
        // What may follow the member at hand, and the ways to start with it or a later one.
        let mut rest = self.others();
        let mut starts = vec![String::new()];
        starts.extend(self.other.as_ref().map(|other| sequence([other, &rest])));
        for member in self.members.iter().rev() {
            let after = lark.rule(rest);
            let mut separated = sequence([self.separator, &member.expression]);
            if member.is_required {
                starts.clear();
            } else {
                separated = optional(&separated);
            }
            starts.push(sequence([&member.expression, &after]));
            rest = sequence([&separated, &after]);
        }
        either(starts).unwrap_or_default()
    }

    /// Each member at most once, in any order, and only in sets that pass `rules`. `None` if no set does.
    pub fn in_any_order(&self, rules: Option<&KeyRules>, lark: &mut Lark) -> Option<String> {
        let count = self.members.len();
        let others = self.others();
        // For each set of members, what may follow it. Larger sets are worked out first.
        let mut rests: Vec<Option<String>> = vec![None; 1 << count];
        for given in (0..rests.len()).rev() {
            let separator = if given == 0 { "" } else { self.separator };
            let mut alternatives = Vec::with_capacity(count + 1);
            for (bit, member) in self.members.iter().enumerate().filter(|(bit, _)| given & 1 << bit == 0) {
                let rest = rests[given | 1 << bit].as_ref();
                alternatives.extend(rest.map(|rest| sequence([separator, &member.expression, rest])));
            }
            if self.is_complete(given, rules) {
                alternatives.push(match &self.other {
                    Some(other) if given == 0 => optional(&sequence([other, &others])),
                    _ => others.clone(),
                });
            }
            rests[given] = either(alternatives).map(|rest| if given == 0 { rest } else { lark.rule(rest) });
        }
        rests.swap_remove(0)
    }

    fn others(&self) -> String {
        let other = self.other.as_ref().map(|other| sequence([self.separator, other]));
        repeated(&other.unwrap_or_default(), 0, usize::MAX)
    }

    /// Whether an object may end with this set of members.
    fn is_complete(&self, given: usize, rules: Option<&KeyRules>) -> bool {
        let mut fields = 0u64;
        for (bit, member) in self.members.iter().enumerate() {
            if given & 1 << bit != 0 {
                fields |= 1u64.unbounded_shl(member.position as u32);
            } else if member.is_required {
                return false;
            }
        }
        let mut passes = |test: &KeyTest| {
            Ok::<_, ()>(match *test {
                KeyTest::Given(wanted) => fields & wanted == wanted,
                KeyTest::Count { min, max } => (min..=max).contains(&(given.count_ones() as usize)),
            })
        };
        rules.iter().flat_map(|rules| &rules.rules).all(|rule| rule.logic.holds(&mut passes) == Ok(true))
    }
}

/// From `min` to `max` items: those of `prefix`, and then any number of `rest`. `None` if there is no such list.
pub(super) fn items(
    prefix: &[String],
    rest: Option<&str>,
    (min, max): (usize, usize),
    separator: &str,
    lark: &mut Lark,
) -> Option<String> {
    let max = if rest.is_some() { max } else { max.min(prefix.len()) };
    if min > max {
        return None;
    }
    // The first item has no separator, so it is always spelled out.
    let spelled = prefix.len().max(1).min(max);
    let more = if max == usize::MAX { max } else { max - spelled };
    let mut list = repeated(&sequence([separator, rest.unwrap_or_default()]), min.saturating_sub(spelled), more);
    for index in (0..spelled).rev() {
        let item = prefix.get(index).map(String::as_str).or(rest)?;
        list = sequence([if index == 0 { "" } else { separator }, item, &lark.rule(list)]);
        if index >= min {
            list = optional(&list);
        }
    }
    Some(list)
}
