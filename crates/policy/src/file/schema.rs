//! Derives [`Policy::SCHEMA`] from the types that read the file. Only tests build this.

use std::borrow::Cow;
use std::{env, fs};

use exeat_inspect::Class;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::raw::{File, Named, WordOr};
use super::signals::{RawAlerts, RawWebhook};
use super::spanned::Spanned;
use super::{VERSION, values};
use crate::{AlertKind, Hosted, Policy, catalog};

const RENEW: &str = "EXEAT_RENEW_SCHEMA";

/// For the types that implement `Deserialize` themselves.
macro_rules! inline_schema {
    ($name:ident $(<$inner:ident>)?, |$generator:ident| $schema:expr) => {
        impl$(<$inner: JsonSchema>)? JsonSchema for $name$(<$inner>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn schema_id() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

inline_schema!(Spanned<T>, |generator| generator.subschema_for::<T>());

inline_schema!(Named<T>, |generator| {
    json_schema!({"type": "object", "additionalProperties": generator.subschema_for::<T>()})
});

inline_schema!(RawAlerts, |generator| {
    let one = generator.subschema_for::<RawWebhook>();
    json_schema!({"anyOf": [one, {"type": ["array", "null"], "items": one}]})
});

inline_schema!(WordOr<T>, |generator| {
    let settings = generator.subschema_for::<T>();
    let word = match &*T::schema_name() {
        "Budgets" => json!({"const": "unlimited"}),
        "Key" => json!({"const": "none"}),
        // These take a word only to refuse it without repeating it.
        "Place" | "Named" => return settings,
        _ => json!({"type": "string"}),
    };
    // An editor words its message from the first that fails.
    json_schema!({"anyOf": [settings, word]})
});

/// The parser reads a number as text, and a key with nothing after it as an empty list or mapping.
fn as_the_parser_reads(schema: &mut Schema) {
    let Some(kinds) = schema.get("type") else { return };
    let mut kinds = kinds.as_array().cloned().unwrap_or_else(|| vec![kinds.clone()]);
    let is_word = ["enum", "const"].iter().any(|key| schema.get(*key).is_some());
    match kinds[0].as_str() {
        Some("string") if !is_word => kinds.insert(1, "number".into()),
        Some("array" | "object") if kinds.len() == 1 && schema.get("required").is_none() => {
            kinds.push("null".into());
        }
        _ => return,
    }
    schema.insert("type".into(), kinds.into());
}

/// Editors warn of a format that they do not know, and would offer an empty default as a value.
fn without_noise(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("default").is_some_and(|default| !default.is_boolean()) {
        schema.remove("default");
    }
}

/// Editors offer `examples` as values, and `properties` as keys.
fn suggest(schema: &mut Value) {
    let names: Vec<_> = catalog::names().collect();
    let bindings: Vec<_> = names.iter().flat_map(|name| [name.to_string(), format!("{name}:read")]).collect();
    let classes = Class::ALL.into_iter().filter(|&class| class != Class::Canary).map(Class::as_str);
    let to = |definition: &str| json!({"$ref": format!("#/definitions/{definition}")});
    let services = catalog::entries()
        .map(|entry| (entry.name, json!({"description": entry.title, "allOf": [to("Integration")]})));
    let kinds = AlertKind::ALL.map(|(_, name, amount)| {
        (name, json!({"type": "string", "examples": [format!("{amount}/10m"), "off"]}))
    });
    for (field, key, value) in [
        ("/version", "enum", json!([VERSION, null])),
        ("/agents", "minProperties", json!(1)),
        ("/agents", "type", json!("object")),
        ("/integrations", "properties", services.collect()),
        ("Agent/integrations/items", "examples", json!(bindings)),
        ("Integration/extends", "examples", json!(names)),
        ("Integration/methods/items", "examples", json!(values::METHODS)),
        ("Integration/provider_tools/items", "examples", json!(Hosted::KNOWN.map(|known| known.name()))),
        ("Integration/findings", "properties", classes.map(|class| (class, to("Action"))).collect()),
        ("Purpose/methods/items", "examples", json!(values::METHODS)),
        ("RawEvidence/covers", "examples", json!(["denied", "all"])),
        ("RawWebhook/thresholds", "properties", kinds.into_iter().collect()),
        ("RawWebhook/thresholds", "additionalProperties", json!(false)),
    ] {
        let pointer = match field.split_once('/').unwrap() {
            ("", path) => format!("/properties/{path}"),
            (definition, path) => format!("/definitions/{definition}/properties/{path}"),
        };
        schema.pointer_mut(&pointer).expect(field)[key] = value;
    }
}

fn derived() -> Value {
    // Draft 7 is the latest that every editor reads in full.
    let mut schema = SchemaSettings::draft07()
        .with_transform(RecursiveTransform(as_the_parser_reads))
        .with_transform(RecursiveTransform(without_noise))
        .into_generator()
        .into_root_schema_for::<File>()
        .to_value();
    schema["title"] = "exeat policy".into();
    suggest(&mut schema);
    schema.sort_all_objects();
    schema
}

#[test]
fn the_schema_file_is_what_the_types_give() {
    let text = format!("{:#}\n", derived());
    if env::var_os(RENEW).is_some() {
        return fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/exeat-policy.schema.json"), text).unwrap();
    }
    assert!(
        text == Policy::SCHEMA,
        "the schema is stale; run `{RENEW}=1 cargo test --workspace --lib schema`"
    );
}

#[test]
fn every_key_has_a_description() {
    let schema = derived();
    for (name, definition) in schema["definitions"].as_object().unwrap() {
        for (key, property) in definition["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "give `{name}.{key}` a comment");
        }
    }
    assert!(schema["properties"].as_object().unwrap().values().all(|key| key["description"].is_string()));
}
