//! JSON Schemas of what users write and what uiproof prints.

use schemars::generate::SchemaSettings;

use crate::commands::gate::VerificationResult;

/// Its type is this crate's, so `uiproof_core` cannot describe it.
const VERIFY_RESULT: &str = "verify-result";

/// The names that [`schema`] knows.
pub fn schema_names() -> Vec<&'static str> {
    [uiproof_core::schema::SCHEMAS, &[VERIFY_RESULT]].concat()
}

/// The JSON Schema called `name`.
pub fn schema(name: &str) -> Option<serde_json::Value> {
    let schema = match name {
        VERIFY_RESULT => {
            SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<VerificationResult>()
        }
        name => uiproof_core::schema::schema(name)?,
    };
    Some(schema.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::gate::Details;

    #[test]
    fn every_name_has_a_schema_and_that_of_verify_has_the_keys_that_are_printed() {
        assert!(schema_names().into_iter().all(|name| schema(name).is_some()));
        let keys = |object: &serde_json::Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        let described = &schema(VERIFY_RESULT).unwrap()["$defs"]["Details"]["properties"];
        assert_eq!(keys(described), keys(&serde_json::json!(Details::default())));
    }
}
