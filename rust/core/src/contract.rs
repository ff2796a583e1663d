//! A declaration, compiled: the plan that reads it and, for a provider, the definition to send.

use std::sync::Arc;

use ahash::AHashMap;
use serde_json::{Map, Value};

use crate::dialect::{self, Note, Refusal, Usage};
use crate::issue::Issue;
use crate::json::Str;
use crate::plan::{self, Plan};
use crate::provider::{Envelope, Provider, Purpose, Sent};
use crate::run::{self, Discard, run_text};
use crate::schema::{Document, SchemaError};
use crate::shape;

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
    /// Further keys of a client's definition. Those that the provider has are sent too.
    pub options: &'a Map<String, Value>,
}

/// What a provider is sent.
pub struct Definition {
    document: Arc<Document>,
    dialect: &'static dialect::Dialect,
    json_strings: bool,
    envelope: Envelope,
    name: String,
    description: Option<String>,
    options: Map<String, Value>,
    pub schema: Value,
    pub notes: Vec<Note>,
    pub usage: Usage,
    /// No part of the schema needed rewriting.
    pub is_verbatim: bool,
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
    let (mut shapes, root) = shape::build(document)?;
    let dialect::Translation { root, schema, remarks, notes, usage, is_verbatim } =
        dialect::translate(document, &mut shapes, root, dialect, json_strings)?;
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
        json_strings,
        envelope,
        name: name.into(),
        description,
        options: kept.map(|(key, value)| (key.clone(), value.clone())).collect(),
        schema,
        notes,
        usage,
        is_verbatim,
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

    fn encoded(&self, value: &Value, validate: bool) -> Result<Value, Error> {
        let (mut shapes, declared) = shape::build(&self.document)?;
        if validate {
            let (plan, text) = (plan::compile(&self.document, &shapes, declared)?, value.to_string());
            run_text(&plan, Str::new(&text), 0..text.len(), false, &mut Discard).map_err(Error::Invalid)?;
        }
        let root = dialect::translate(&self.document, &mut shapes, declared, self.dialect, self.json_strings)?.root;
        if root == declared {
            return Ok(value.clone());
        }
        let mut plans = AHashMap::new();
        let mut distance = |id, value: &Value| {
            let plan = plans.entry(id).or_insert_with(|| plan::compile(&self.document, &shapes, id));
            plan.as_ref().map_or(usize::MAX, |plan| run::distance(plan, &plan.root, &value.to_string()))
        };
        match dialect::encode::encode(&shapes, root, value, !validate, &mut distance) {
            // A schema that names no type is offered as the one type that its keywords describe.
            Ok(wire) if validate && distance(root, &wire) > 0 => Err(dialect::encode::uncarried()),
            wire => wire,
        }
        .map_err(|issue| Error::Invalid(vec![issue]))
    }
}
