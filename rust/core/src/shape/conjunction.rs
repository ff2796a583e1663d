//! All the subschemas that apply to one value, with `allOf` and `$ref` opened up.

use ahash::AHashSet;
use serde_json::Value;
use smallvec::SmallVec;

use crate::schema::definition;
use crate::schema::keywords::{self, Keywords};

#[derive(Clone, Copy)]
pub(super) struct Part<'s> {
    pub keywords: &'s Keywords,
    /// The part stands beside a union and this is one of its members. The union keeps the part's annotations and rules.
    pub inherited: bool,
}

#[derive(Clone, Default)]
pub(super) struct Conjunction<'s> {
    pub parts: SmallVec<[Part<'s>; 2]>,
    /// One of the subschemas is `false`.
    pub is_empty_set: bool,
    /// The unions that this is a member of.
    pub unions: SmallVec<[&'s Value; 1]>,
    /// The first definition that was opened.
    pub definition: Option<&'s str>,
}

impl<'s> Conjunction<'s> {
    pub(super) fn add(&mut self, root: &'s Value, schema: &'s Value) {
        self.open(root, schema, &mut None);
    }

    fn open(&mut self, root: &'s Value, schema: &'s Value, opened: &mut Option<AHashSet<&'s str>>) {
        let Value::Object(keywords) = schema else {
            self.is_empty_set |= *schema == Value::Bool(false);
            return;
        };
        if self.parts.iter().take(64).any(|part| std::ptr::eq(part.keywords, keywords) && !part.inherited) {
            return;
        }
        self.parts.push(Part { keywords, inherited: false });
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("allOf", Value::Array(members)) => members.iter().for_each(|member| self.open(root, member, opened)),
                ("not", _) => self.is_empty_set |= keywords::accepts_all(value),
                ("$ref", _) => {
                    if let Some((name, target)) = definition(root, value)
                        && opened.get_or_insert_default().insert(name)
                    {
                        self.definition.get_or_insert(name);
                        self.open(root, target, opened);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn is_member_of(&self, union: &Value) -> bool {
        self.unions.iter().any(|own| std::ptr::eq(*own, union))
    }

    /// Equal for conjunctions of the same subschemas. There are finitely many, so recursion ends.
    pub(super) fn identity(&self) -> Vec<usize> {
        let address = |part: &Part<'_>| std::ptr::from_ref(part.keywords).addr() | usize::from(part.inherited);
        self.parts.iter().map(address).collect()
    }

    /// Every value that the parts give to `keyword`.
    pub(super) fn values<'c>(&'c self, keyword: &'c str) -> impl Iterator<Item = &'s Value> + 'c {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }
}

impl<'s> Part<'s> {
    /// A schema has a handful of keywords, and comparing them is faster than hashing one.
    pub(super) fn get(&self, keyword: &str) -> Option<&'s Value> {
        if self.keywords.len() > 12 {
            return self.keywords.get(keyword);
        }
        self.keywords.iter().find(|(own, _)| *own == keyword).map(|(_, value)| value)
    }
}
