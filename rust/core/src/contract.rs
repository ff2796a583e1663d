//! A declaration, compiled: the plan that reads it and, for a provider, the definition to send.

use std::sync::Arc;

use ahash::AHashMap;
use serde_json::Value;

use crate::dialect::{self, Note, Provider, Purpose, Refusal, Sent, Usage};
use crate::issue::Issue;
use crate::json::Str;
use crate::plan::{self, Plan};
use crate::run::{Discard, accepts_text, run_text};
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
}

/// What a provider is sent.
pub struct Definition {
    document: Arc<Document>,
    dialect: &'static dialect::Dialect,
    json_strings: bool,
    envelope: dialect::Envelope,
    name: String,
    description: Option<String>,
    pub schema: Value,
    pub notes: Vec<Note>,
    pub usage: Usage,
}

/// The plan for the declared form.
pub fn compile(document: &Arc<Document>) -> Result<Plan, Error> {
    let (shapes, root) = shape::build(document)?;
    Ok(plan::compile(document, &shapes, root)?)
}

/// The plan for the wire form, and its definition.
pub fn define(document: &Arc<Document>, audience: &Audience<'_>) -> Result<(Plan, Definition), Error> {
    let &Audience { provider, purpose, name, description, json_strings } = audience;
    let (dialect, envelope) = provider.target(purpose, name)?;
    let (mut shapes, root) = shape::build(document)?;
    let dialect::Translation { root, schema, remarks, notes, usage } =
        dialect::translate(document, &mut shapes, root, dialect, json_strings)?;
    let plan = plan::compile(document, &shapes, root)?;
    let extended = remarks.map(|remarks| match description {
        Some(own) if !own.is_empty() && !remarks.starts_with(own) => format!("{own}\n{remarks}"),
        _ => remarks,
    });
    let description = extended.or(description.map(str::to_owned));
    Ok((
        plan,
        Definition {
            document: Arc::clone(document),
            dialect,
            json_strings,
            envelope,
            name: name.into(),
            description,
            schema,
            notes,
            usage,
        },
    ))
}

impl Definition {
    /// The schema in the provider's envelope.
    pub fn sent(&self) -> Sent<'_> {
        self.envelope.fill(&self.name, self.description.as_deref(), &self.schema)
    }

    /// Valid data of the declared form, in wire form. The shapes are built again, so that no tool has to keep them.
    pub fn encode(&self, value: &Value) -> Result<Value, Error> {
        let (mut shapes, declared) = shape::build(&self.document)?;
        let text = value.to_string();
        run_text(
            &plan::compile(&self.document, &shapes, declared)?,
            Str::new(&text),
            0..text.len(),
            false,
            &mut Discard,
        )
        .map_err(Error::Invalid)?;
        let root = dialect::translate(&self.document, &mut shapes, declared, self.dialect, self.json_strings)?.root;
        if root == declared {
            return Ok(value.clone());
        }
        let mut plans = AHashMap::new();
        let mut fits = |id, value: &Value| {
            let plan = plans.entry(id).or_insert_with(|| plan::compile(&self.document, &shapes, id));
            plan.as_ref().is_ok_and(|plan| accepts_text(plan, Str::new(&value.to_string())))
        };
        let wire = dialect::encode::encode(&shapes, root, value, &mut fits);
        // A schema that names no type is offered as the one type that its keywords describe.
        let wire = wire.and_then(|wire| if fits(root, &wire) { Ok(wire) } else { Err(dialect::encode::uncarried()) });
        wire.map_err(|issue| Error::Invalid(vec![issue]))
    }
}
