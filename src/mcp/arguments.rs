//! The types of a tool's arguments.
//!
//! A value comes as a string and is parsed as the command line parses it, so it meets the same
//! checks on users' input. Each type also says how it appears in the tool's schema.

use std::borrow::Cow;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::model::{AgentId, GoalId, Invalid};

/// The arguments that every tool takes.
#[derive(Deserialize, JsonSchema)]
pub struct CallerArguments {
    #[serde(default)]
    pub goal_id: Optional<GoalId>,
    /// Omit unless given one
    #[serde(default)]
    pub agent_id: Optional<AgentId>,
}

/// One value that must be given.
pub struct Required<T>(pub T);

/// One value, or none.
pub struct Optional<T>(pub Option<T>);

/// Any number of values.
pub struct List<T>(pub Vec<T>);

/// A list of ids or names, in which one string may hold several with commas between.
pub struct CommaList<T>(pub Vec<T>);

impl<T> Default for Optional<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(vec![])
    }
}

impl<T> Default for CommaList<T> {
    fn default() -> Self {
        Self(vec![])
    }
}

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for Required<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for Optional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Required(value) = Required::deserialize(deserializer)?;
        Ok(Self(Some(value)))
    }
}

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<Required<T>>::deserialize(deserializer)?;
        Ok(Self(items.into_iter().map(|item| item.0).collect()))
    }
}

impl<'de, T: FromStr<Err = Invalid>> Deserialize<'de> for CommaList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = Vec::<String>::deserialize(deserializer)?;
        let mut values = vec![];
        for text in texts.iter().flat_map(|text| text.split(',')) {
            values.push(text.parse().map_err(D::Error::custom)?);
        }
        Ok(Self(values))
    }
}

/// Gives an argument's type the schema of the JSON that it is read from.
macro_rules! schema_of {
    ($argument:ident is $json:ty) => {
        impl<T> JsonSchema for $argument<T> {
            fn schema_name() -> Cow<'static, str> {
                <$json>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <$json>::json_schema(generator)
            }
        }
    };
}

schema_of!(Required is String);
schema_of!(Optional is String);
schema_of!(List is Vec<String>);
schema_of!(CommaList is Vec<String>);
