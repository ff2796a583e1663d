//! A declaration, compiled: the plan that reads it and, for a provider, the definition to send.

use std::sync::Arc;

use ahash::AHashMap;
use serde_json::{Map, Value};

use crate::conversation::Arguments;
use crate::dialect::{self, Leeway, Note, Refusal, Usage};
use crate::issue::Issue;
use crate::json::Str;
use crate::plan::{self, Plan};
use crate::provider::{Envelope, Provider, Purpose, Sent};
use crate::run::{self, Discard, run_text};
use crate::schema::{Document, SchemaError};
use crate::shape::{self, ShapeId, Shapes};

#[derive(Debug)]
pub enum Error {
    Schema(SchemaError),
    Refused(Refusal),
    Invalid(Vec<Issue>),
}

impl From<SchemaError> for Error {
    fn from(error: SchemaError) -> Self {
        Self::Schema(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// Whom a declaration is for.
pub struct Audience<'a> {
    pub provider: &'static Provider,
    pub purpose: Purpose,
    pub name: &'a str,
    pub description: Option<&'a str>,
    /// What the dialect cannot express is sent as a string that holds JSON, and not refused.
    pub json_strings: bool,
    /// Further keys of a client's definition. Those that the provider has are sent too. `custom` marks a tool that
    /// takes free text.
    pub options: &'a Map<String, Value>,
}

/// What a provider is sent.
pub struct Definition {
    document: Arc<Document>,
    dialect: &'static dialect::Dialect,
    leeway: Leeway,
    envelope: Envelope,
    name: String,
    description: Option<String>,
    options: Map<String, Value>,
    pub schema: Value,
    pub notes: Vec<Note>,
    pub usage: Usage,
    /// No part of the schema needed rewriting.
    pub is_verbatim: bool,
    /// Some values may look different on the wire than they are declared.
    pub(crate) has_own_wire_form: bool,
}

/// The plan for the declared form.
pub fn compile(document: &Arc<Document>) -> Result<Plan, Error> {
    let (shapes, root) = shape::build(document)?;
    Ok(plan::compile(document, &shapes, root)?)
}

/// The plan for the wire form, and its definition.
pub fn define(document: &Arc<Document>, audience: &Audience<'_>) -> Result<(Plan, Definition), Error> {
    let &Audience { provider, purpose, name, description, json_strings, options } = audience;
    let (dialect, envelope) = provider.target(purpose, name)?;
    let root_key = if options.contains_key("custom") { Arguments::FREE_TEXT_KEY } else { "value" };
    let leeway = Leeway { json_strings, root_key };
    let (mut shapes, root) = shape::build(document)?;
    let dialect::Translation { root, schema, remarks, notes, usage, is_verbatim } =
        dialect::translate(document, &mut shapes, root, dialect, leeway)?;
    let plan = plan::compile(document, &shapes, root)?;
    let extended = remarks.map(|remarks| match description {
        Some(own) if !own.is_empty() && !remarks.starts_with(own) => format!("{own}\n{remarks}"),
        _ => remarks,
    });
    let description = extended.or(description.map(str::to_owned));
    let kept = options.iter().filter(|(key, _)| provider.listing.options.contains(&key.as_str()));
    let mut definition = Definition {
        document: Arc::clone(document),
        dialect,
        leeway,
        envelope,
        name: name.into(),
        description,
        options: kept.map(|(key, value)| (key.clone(), value.clone())).collect(),
        schema,
        notes,
        usage,
        is_verbatim,
        has_own_wire_form: !is_verbatim && shapes.decodes(root),
    };
    if let Some((key, Value::Array(examples))) = provider.listing.examples.and_then(|key| options.get_key_value(key)) {
        let encoded = examples.iter().map(|example| definition.encode(example, false)).collect::<Result<_, _>>()?;
        definition.options.insert(key.clone(), encoded);
    }
    Ok((plan, definition))
}

impl Definition {
    /// The schema in the provider's envelope.
    pub fn sent(&self) -> Sent<'_> {
        let mut sent = self.envelope.fill(&self.name, self.description.as_deref(), &self.schema);
        if let Sent::Object(members) = &mut sent {
            members.extend(self.options.iter().map(|(key, value)| (key.as_str(), Sent::Json(value))));
        }
        sent
    }

    /// Data of the declared form, in wire form. Without `validate`, a part that does not fit is left as it is.
    ///
    /// The shapes are built again, so that no tool has to keep them.
    pub fn encode(&self, value: &Value, validate: bool) -> Result<Value, Error> {
        crate::stack::with_room(|| self.encoded(value, validate))
    }

    /// Encodes many values as `encode` does without `validate`, but builds the shapes only once.
    ///
    /// A value stays as it is if `is_encoded`, which may ask whether the value is valid as declared.
    pub(crate) fn encode_each(
        &self,
        values: &mut [Value],
        is_encoded: impl Fn(&Value, &mut dyn FnMut() -> bool) -> bool,
    ) {
        // `define` has taken the same steps, so none of them fails.
        let Ok((mut shapes, declared)) = shape::build(&self.document) else { return };
        let Ok(translation) = self.translate(&mut shapes, declared) else { return };
        let mut distance = self.distances(&shapes);
        for value in values {
            if !is_encoded(value, &mut || distance(declared, value) == 0)
                && let Ok(wire) = dialect::encode::encode(&shapes, translation.root, value, true, &mut distance)
            {
                *value = wire;
            }
        }
    }

    fn translate<'s>(&'s self, shapes: &mut Shapes<'s>, declared: ShapeId) -> Result<dialect::Translation, Refusal> {
        dialect::translate(&self.document, shapes, declared, self.dialect, self.leeway)
    }

    /// A function that says how far a value is from satisfying a shape.
    fn distances(&self, shapes: &Shapes<'_>) -> impl FnMut(ShapeId, &Value) -> usize {
        let mut plans = AHashMap::new();
        move |id, value| {
            let plan = plans.entry(id).or_insert_with(|| plan::compile(&self.document, shapes, id));
            plan.as_ref().map_or(usize::MAX, |plan| run::distance(plan, &plan.root, &value.to_string()))
        }
    }

    fn encoded(&self, value: &Value, validate: bool) -> Result<Value, Error> {
        let (mut shapes, declared) = shape::build(&self.document)?;
        if validate {
            let (plan, text) = (plan::compile(&self.document, &shapes, declared)?, value.to_string());
            run_text(&plan, Str::new(&text), 0..text.len(), false, &mut Discard).map_err(Error::Invalid)?;
        }
        let root = self.translate(&mut shapes, declared)?.root;
        if root == declared {
            return Ok(value.clone());
        }
        let mut distance = self.distances(&shapes);
        match dialect::encode::encode(&shapes, root, value, !validate, &mut distance) {
            // A schema that names no type is offered as the one type that its keywords describe.
            Ok(wire) if validate && distance(root, &wire) > 0 => Err(dialect::encode::uncarried()),
            wire => wire,
        }
        .map_err(|issue| Error::Invalid(vec![issue]))
    }
}
