//! A described value as it would look in JSON, for code that does not know its type.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::Value;
use crate::base::mark::Mark;

impl Value {
    pub(crate) fn read_as_json<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_value(self.into_json()).ok()
    }

    /// A unit and an empty list are described alike, and the first is by far the likelier payload.
    fn into_json(self) -> Json {
        if self == Self::UNIT { Json::Null } else { self.into_nested_json() }
    }

    fn into_nested_json(self) -> Json {
        let key = |key: Self| match key.into_nested_json() {
            Json::String(text) => text,
            other => other.to_string(),
        };
        match self {
            Self::None => Json::Null,
            Self::Bool(switch) => switch.into(),
            Self::Unsigned(number) => u64::try_from(number).map_or((number as f64).into(), Json::from),
            Self::Negative(number) => i64::try_from(number).map_or((number as f64).into(), Json::from),
            Self::Float(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => bytes.into(),
            Self::List(items) => items.into_iter().map(Self::into_nested_json).collect(),
            Self::Map(entries) => {
                entries.into_iter().map(|(name, value)| (key(name), value.into_nested_json())).collect()
            }
            Self::Struct(fields) => {
                fields.into_iter().map(|(name, value)| (name.to_string(), value.into_nested_json())).collect()
            }
            Self::Named(name, content) if Mark::is_label(&name) => content.into_nested_json(),
            Self::Named(name, content) if *content == Self::UNIT => Json::from(&*name),
            Self::Named(name, content) => Json::from_iter([(name.to_string(), content.into_nested_json())]),
        }
    }
}
