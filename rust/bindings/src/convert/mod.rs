//! Python objects in and out of the core.

pub mod body;
pub mod builder;
pub mod compiled;
pub mod data;
pub mod documents;
pub mod errors;
pub mod fingerprint;
pub mod growing_string;
pub mod layout;
pub mod lossy;
pub mod models;
mod parsed;
pub mod schemas;
mod selection;
pub mod steps;
pub mod text;
