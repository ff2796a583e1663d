//! A schema as a graph of plain forms. A dialect adds wire shapes to the same graph; the provider's document and the
//! plan are both read from it, so they cannot disagree.

mod assertions;
mod binding;
mod build;
mod codec;
mod conjunction;
mod containers;
mod kinds;
mod logic;
mod relate;
mod rules;

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::{Index, IndexMut};

use serde_json::Value;

pub(crate) use binding::Binding;
pub use binding::Hook;
pub(crate) use build::build;
pub(crate) use codec::{Codec, is_plain_decimal};
pub use codec::{DECIMAL_PATTERN, Parsed};
pub(crate) use kinds::Kinds;
pub(crate) use logic::Logic;
pub(crate) use rules::{Patterned, Rule, Test};

use crate::schema::Budget;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ShapeId(u32);

pub(crate) const ANY: ShapeId = ShapeId(0);
pub(crate) const NEVER: ShapeId = ShapeId(1);

/// `form` and `keywords` accept every valid value; `rules` reject whatever else they would let through.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shape<'s> {
    pub form: Form<'s>,
    /// Annotations and constraints, in declared order.
    pub keywords: Vec<(&'s str, &'s Value)>,
    /// They judge the declared form of a value, after decoding.
    pub rules: Vec<Rule>,
    pub binding: Option<Box<Binding<'s>>>,
    /// The one subschema that says all of this, if there is one.
    pub source: Option<&'s Value>,
    /// Set where the shape can be reached in more than one way, and so can contain itself.
    pub name: Option<&'s str>,
    /// For a wire shape, the declared shape that it stands for.
    pub origin: Option<ShapeId>,
    /// On the wire only: a string that is one of the choices but for its letter case is that choice.
    pub ignores_case: bool,
    /// Remembers `Shapes::kinds`.
    pub kinds: Cell<Option<Kinds>>,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Form<'s> {
    #[default]
    Any,
    Never,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    /// Scalars other than null.
    Choice(Vec<Choice<'s>>),
    Array(Array),
    Object(Object<'s>),
    Union(Union),
    /// Another shape, with annotations of its own.
    Alias(ShapeId),
    /// On the wire only: a map, as an array of `{"key", "value"}`.
    Pairs {
        key: ShapeId,
        value: ShapeId,
    },
    /// On the wire only: a declared shape, as a string that holds JSON.
    Embedded(ShapeId),
}

#[derive(Debug, Clone)]
pub(crate) struct Choice<'s> {
    pub declared: Cow<'s, Value>,
    /// The string that is sent in its place.
    pub spelled: Option<Value>,
    pub hook: Option<Hook>,
}

impl Choice<'_> {
    pub(crate) fn wire(&self) -> &Value {
        self.spelled.as_ref().unwrap_or(&self.declared)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Array {
    pub prefix: Vec<ShapeId>,
    pub rest: ShapeId,
    pub min: usize,
    pub max: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Object<'s> {
    pub properties: Vec<Property<'s>>,
    /// For the values of other keys.
    pub rest: ShapeId,
    /// For those keys themselves.
    pub keys: Option<ShapeId>,
    /// Keys that are refused whatever `rest` says.
    pub forbidden: Vec<Cow<'s, str>>,
    /// Properties that only a rule declares. An open object takes them anyway; a closed one must list them.
    pub conditional: Vec<Property<'s>>,
    /// What `patternProperties` says of the values of other keys.
    pub implied_rest: Option<ShapeId>,
    /// On the wire only: the name and the `Form::Pairs` of a property that carries the other keys.
    pub overflow: Option<(String, ShapeId)>,
    pub assembly: Assembly,
}

/// What the properties of an object decode to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assembly {
    Object,
    /// An array, in the order of the properties.
    Tuple,
    /// The value of the only property.
    Unwrap,
}

#[derive(Debug, Clone)]
pub(crate) struct Property<'s> {
    pub name: Cow<'s, str>,
    pub renamed: Option<String>,
    pub shape: ShapeId,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    /// Optional, in a document that requires every key.
    NullIsAbsent,
}

impl<'s> Property<'s> {
    pub(crate) fn new(name: impl Into<Cow<'s, str>>, shape: ShapeId, presence: Presence) -> Self {
        Self { name: name.into(), renamed: None, shape, presence }
    }

    pub(crate) fn wire_name(&self) -> &str {
        self.renamed.as_deref().unwrap_or(&self.name)
    }
}

impl<'s> Object<'s> {
    pub(crate) fn closed(properties: Vec<Property<'s>>, assembly: Assembly) -> Self {
        let (forbidden, conditional) = Default::default();
        Self {
            properties,
            rest: NEVER,
            keys: None,
            forbidden,
            conditional,
            implied_rest: None,
            overflow: None,
            assembly,
        }
    }

    pub(crate) fn on_wire(&self, key: &str) -> Option<&Property<'s>> {
        self.properties.iter().find(|property| property.wire_name() == key)
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Union {
    pub members: Vec<ShapeId>,
    /// Set where the schema names no type, and the members are simply all of them.
    pub untyped: bool,
    /// In that case, the container that its keywords describe.
    pub implied: Option<ShapeId>,
}

impl<'s> Shape<'s> {
    pub(crate) fn of(form: Form<'s>) -> Self {
        Self { form, ..Self::default() }
    }

    pub(crate) fn keyword(&self, name: &str) -> Option<&'s Value> {
        self.keywords.iter().find(|(keyword, _)| *keyword == name).map(|&(_, value)| value)
    }

    /// The shapes that a value of this one is made of, on the wire.
    pub(crate) fn children(&self) -> Vec<ShapeId> {
        match &self.form {
            Form::Array(array) => array.prefix.iter().copied().chain([array.rest]).collect(),
            Form::Object(object) => object
                .properties
                .iter()
                .map(|property| property.shape)
                .chain([object.rest])
                .chain(object.keys)
                .chain(object.overflow.as_ref().map(|&(_, pairs)| pairs))
                .collect(),
            Form::Union(union) => union.members.clone(),
            Form::Alias(target) => vec![*target],
            Form::Pairs { key, value } => vec![*key, *value],
            _ => Vec::new(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Shapes<'s> {
    all: Vec<Shape<'s>>,
    /// Remembers `Shapes::decodes`.
    decoding: OnceCell<Vec<bool>>,
    /// What the schema has cost so far.
    pub budget: Budget,
}

impl<'s> Shapes<'s> {
    fn new(budget: Budget) -> Self {
        let mut shapes = Vec::with_capacity(16);
        shapes.extend([Shape::of(Form::Any), Shape::of(Form::Never)]);
        Self { all: shapes, decoding: OnceCell::new(), budget }
    }

    pub(crate) fn push(&mut self, shape: Shape<'s>) -> ShapeId {
        self.budget.spend(Budget::SHAPE);
        self.all.push(shape);
        ShapeId(self.all.len() as u32 - 1)
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.all.truncate(len);
        self.decoding.take();
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ShapeId> {
        (0..self.all.len() as u32).map(ShapeId)
    }

    /// The shape behind any aliases.
    pub(crate) fn resolve(&self, mut id: ShapeId) -> ShapeId {
        while let Form::Alias(target) = self[id].form {
            id = target;
        }
        id
    }

    pub(crate) fn form(&self, id: ShapeId) -> &Form<'s> {
        &self[self.resolve(id)].form
    }

    pub(crate) fn is_any(&self, id: ShapeId) -> bool {
        matches!(self.form(id), Form::Any)
    }

    pub(crate) fn is_never(&self, id: ShapeId) -> bool {
        matches!(self.form(id), Form::Never)
    }
}

impl ShapeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl<'s> Index<ShapeId> for Shapes<'s> {
    type Output = Shape<'s>;

    fn index(&self, id: ShapeId) -> &Shape<'s> {
        &self.all[id.index()]
    }
}

impl IndexMut<ShapeId> for Shapes<'_> {
    fn index_mut(&mut self, id: ShapeId) -> &mut Self::Output {
        &mut self.all[id.index()]
    }
}
