//! Tables of the keys that a mapping may have. The parsers, the schemas and the manual read them, so they agree.

use serde_json::{Map, Value as Json, json};

/// The keys of one kind of mapping.
pub(crate) type Shape = &'static [Key];

/// What a key holds.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text,
    /// One text, or a list of them.
    Texts,
    Flag,
    Number,
    Duration,
    Choice(&'static [&'static str]),
    Object(Shape),
    List(Shape),
    Steps,
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub kind: Kind,
    pub required: bool,
    /// Losing this key would weaken a check, so a near miss of it is an error.
    pub checks: bool,
    /// For the JSON Schema and the manual.
    pub doc: &'static str,
}

impl Key {
    pub const fn new(name: &'static str, kind: Kind, doc: &'static str) -> Self {
        Self { name, aliases: &[], kind, required: false, checks: false, doc }
    }

    pub const fn text(name: &'static str, doc: &'static str) -> Self {
        Self::new(name, Kind::Text, doc)
    }

    pub const fn required(self) -> Self {
        Self { required: true, checks: true, ..self }
    }

    pub const fn checks(self) -> Self {
        Self { checks: true, ..self }
    }

    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    fn schema(&self) -> Json {
        let scalar = json!(["string", "number", "boolean", "null"]);
        let mut schema = match self.kind {
            Kind::Text => json!({"type": scalar}),
            Kind::Texts => json!({"anyOf": [{"type": scalar}, {"type": "array", "items": {"type": scalar}}]}),
            Kind::Flag => json!({"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]}]}),
            Kind::Number => json!({"type": "number"}),
            Kind::Duration => json!({"type": ["string", "number"], "examples": ["30s", "500ms", 1500]}),
            Kind::Choice(choices) => json!({"enum": choices}),
            Kind::Object(shape) => json!({"anyOf": [Self::schema_of(&[shape]), {"type": "null"}]}),
            Kind::List(shape) => json!({"type": "array", "items": Self::schema_of(&[shape])}),
            Kind::Steps => json!({"type": "array", "items": {"$ref": "#/$defs/step"}}),
            Kind::Any => json!({}),
        };
        schema["description"] = self.doc.into();
        schema
    }

    /// The JSON Schema of a mapping with the keys of all these shapes.
    pub(crate) fn schema_of(shapes: &[Shape]) -> Json {
        let keys = || shapes.iter().flat_map(|shape| shape.iter());
        let mut properties = Map::new();
        for (name, key) in keys().flat_map(|key| key.spellings().map(move |name| (name, key))) {
            properties.entry(name).or_insert_with(|| key.schema());
        }
        let one_spelling =
            |key: &Key| json!({"anyOf": key.spellings().map(|name| json!({"required": [name]})).collect::<Json>()});
        let required: Vec<_> = keys().filter(|key| key.required).map(one_spelling).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["allOf"] = required.into();
        }
        schema
    }
}
