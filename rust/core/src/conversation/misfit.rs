//! Input that is not in the form of the API that it is said to be from.

use std::borrow::Cow;

use super::{Block, Content, Node};

/// A value of the wrong form. Its path is looked up only once reading has failed.
#[derive(Debug)]
pub(crate) struct Misfit<'a> {
    within: &'a Node<'a>,
    /// The key of the value in `within`. `None` for `within` itself.
    key: Option<&'static str>,
    expected: &'static str,
}

pub(crate) type Fitting<'a, T> = Result<T, Misfit<'a>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Why no request can be made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refused {
    /// A part of the conversation is not in the form of its API.
    Form { path: Vec<Step>, expected: &'static str, got: String },
    /// The tool choice cannot be met.
    Choice(String),
}

impl<'a> Node<'a> {
    pub(crate) fn misfit(&'a self, expected: &'static str) -> Misfit<'a> {
        Misfit { within: self, key: None, expected }
    }

    pub(crate) fn misfit_at(&'a self, key: &'static str, expected: &'static str) -> Misfit<'a> {
        if self.is_object() { Misfit { within: self, key: Some(key), expected } } else { self.misfit("an object") }
    }

    pub(crate) fn string_at(&'a self, key: &'static str) -> Fitting<'a, &'a str> {
        self[key].text().ok_or_else(|| self.misfit_at(key, "a string"))
    }

    /// Empty if the key is absent.
    pub(crate) fn list_at(&'a self, key: &'static str) -> Fitting<'a, &'a [Self]> {
        match &self[key] {
            Self::Null | Self::List(_) => Ok(self[key].items()),
            _ => Err(self.misfit_at(key, "a list")),
        }
    }

    /// Fails if one of the `keys` is set, as they are in another API's messages.
    pub(crate) fn forbid(&'a self, keys: &[&'static str]) -> Fitting<'a, ()> {
        match keys.iter().find(|key| self[key].is_set()) {
            Some(key) => Err(self.misfit_at(key, "no such key")),
            None => Ok(()),
        }
    }

    /// The id of a call. Some servers make numbers. An empty one is none.
    pub(crate) fn id(&self) -> Option<Cow<'a, str>> {
        match *self {
            Self::Text(id) if !id.is_empty() => Some(id.into()),
            Self::Integer(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    fn in_words(&self) -> String {
        const LONGEST: usize = 40;
        match self {
            Self::Null => "nothing".into(),
            Self::Bool(_) => "a boolean".into(),
            Self::Integer(_) | Self::Big(_) | Self::Float(_) => "a number".into(),
            Self::Text(text) if text.len() <= LONGEST => format!("{text:?}"),
            Self::Text(_) => "a string".into(),
            Self::Bytes(_) => "bytes".into(),
            Self::List(_) => "a list".into(),
            Self::Object(_) => "an object".into(),
        }
    }

    /// The steps from here down to `wanted`, the last one first.
    fn steps_to(&self, wanted: &Self) -> Option<Vec<Step>> {
        if std::ptr::eq(self, wanted) {
            return Some(Vec::new());
        }
        let items = self.items().iter().enumerate();
        let mut in_items = items.filter_map(|(index, item)| Some((item.steps_to(wanted)?, Step::Index(index))));
        let members = self.members().iter();
        let mut in_members =
            members.filter_map(|(key, value)| Some((value.steps_to(wanted)?, Step::Key((*key).into()))));
        let (mut steps, step) = in_items.next().or_else(|| in_members.next())?;
        steps.push(step);
        Some(steps)
    }
}

impl<'a> Misfit<'a> {
    pub(crate) fn locate(self, root: &'a Node<'a>) -> Refused {
        let mut path = root.steps_to(self.within).unwrap_or_default();
        path.reverse();
        path.extend(self.key.map(|key| Step::Key(key.into())));
        let got = self.key.map_or(self.within, |key| &self.within[key]).in_words();
        Refused::Form { path, expected: self.expected, got }
    }
}

/// The blocks under `key`, where most APIs take a string or a list.
pub(crate) fn read_content<'a>(
    holder: &'a Node<'a>,
    key: &'static str,
    read: impl Fn(&'a Node<'a>) -> Fitting<'a, Content<'a>>,
) -> Fitting<'a, Vec<Block<'a>>> {
    match &holder[key] {
        Node::Null => Ok(Vec::new()),
        Node::Text(text) => Ok(vec![Block::new(Content::Text(Cow::Borrowed(text)))]),
        Node::List(items) => {
            let mut blocks = Vec::with_capacity(items.len());
            for item in items {
                blocks.push(Block::read(read(item)?, item));
            }
            Ok(blocks)
        }
        _ => Err(holder.misfit_at(key, "a string or a list")),
    }
}
