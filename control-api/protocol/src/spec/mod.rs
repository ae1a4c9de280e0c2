//! What a user asks for in a job: the wire form of its settings, before any default is applied.

pub mod array;
mod defaults;
mod saved;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use rove_settings::limits::MAX_CORES;
use rove_settings::{BadSetting, refuse};
use rove_units::Text;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::limits::MAX_NAME_BYTES;

/// The `spec` of `POST /jobs`. Each field is the job flag of the same name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The arguments after the program's name.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<CoresOrRange>)]
    pub cores: Option<CoreRange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    pub elastic: bool,
    #[serde(
        with = "rove_units::size_text",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>, example = "2G")]
    pub memory: Option<u64>,
    #[serde(
        with = "rove_units::duration_text",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>, example = "2h")]
    pub time: Option<Duration>,
    #[serde(
        with = "rove_units::duration_text",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>, example = "5m")]
    pub every: Option<Duration>,
    /// Where the job starts; anywhere, if empty. Its ranks are spread over as many as they can use.
    #[serde(deserialize_with = "one_or_many")]
    pub host: Vec<String>,
    pub priority: i32,
    /// Makes a job for each index, as in `0-99%8`. A member's own spec has its index in `env` instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<String>,
}

impl JobSpec {
    /// The name of a job that is given none: its module's, without the extension.
    pub fn name_after(module: &Path) -> String {
        let stem = module.file_stem().unwrap_or("job".as_ref());
        let mut name = stem.to_string_lossy().replace('\0', "");
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name
    }

    /// Refuses what no host could run.
    pub fn validate(&self) -> Result<(), BadSetting> {
        self.validate_array()?;
        self.settings(self.shape(1)?, 0).validate()?;
        let bad_name =
            |name: &&String| name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0');
        for (field, names) in [("name", self.name.as_slice()), ("host", &self.host)] {
            if let Some(name) = names.iter().find(bad_name) {
                let cause =
                    format!("{name:?} is not a name: use 1 to {MAX_NAME_BYTES} bytes, and no NUL");
                return refuse(field, cause);
            }
        }
        Ok(())
    }
}

/// Accepts `"a,b"` for `["a", "b"]`.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a host's name or a list of names")]
    enum Names {
        One(Option<String>),
        Many(Vec<String>),
    }
    Ok(match Names::deserialize(input)? {
        Names::One(list) => (list.iter().flat_map(|list| list.split(',')))
            .map(|name| name.trim().into())
            .collect(),
        Names::Many(names) => names,
    })
}

/// `N` or `MIN..MAX`, both ends included. In JSON, a number or a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CoreRange {
    pub min: u32,
    pub max: u32,
}

/// A number of cores, or a range such as `"2..8"`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes the JSON of `CoreRange`")]
enum CoresOrRange {
    Cores(u32),
    Range(String),
}

impl CoreRange {
    pub fn exactly(cores: u32) -> Self {
        Self {
            min: cores,
            max: cores,
        }
    }
}

impl FromStr for CoreRange {
    type Err = BadSetting;

    fn from_str(text: &str) -> Result<Self, BadSetting> {
        let (min, max) = text.split_once("..").unwrap_or((text, text));
        match (min.trim().parse(), max.trim().parse()) {
            (Ok(min), Ok(max)) if 1 <= min && min <= max && max <= MAX_CORES => {
                Ok(Self { min, max })
            }
            _ => refuse(
                "cores",
                format!(
                    "{text:?} is not a number of cores: write N or MIN..MAX, \
                 from 1 to {MAX_CORES}, such as 4 or 2..8"
                ),
            ),
        }
    }
}

impl fmt::Display for CoreRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min == self.max {
            write!(f, "{}", self.min)
        } else {
            write!(f, "{}..{}", self.min, self.max)
        }
    }
}

impl Serialize for CoreRange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.min == self.max {
            serializer.serialize_u32(self.min)
        } else {
            serializer.collect_str(self)
        }
    }
}

impl<'de> Deserialize<'de> for CoreRange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Text(text) = Text::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Result<JobSpec, String> {
        let spec: JobSpec = serde_json::from_str(json).map_err(|error| error.to_string())?;
        spec.validate().map_err(|error| error.to_string())?;
        Ok(spec)
    }

    #[test]
    fn a_full_spec_survives_json_and_messagepack() {
        let spec = read(
            r#"{"name": "n", "args": ["a b"], "env": {"K": "V"}, "ranks": 1, "cores": "2..4",
                "threads": 8, "elastic": true, "memory": "2G", "time": "1h30m", "every": "30s",
                "host": "a, b", "priority": -1}"#,
        )
        .unwrap();
        assert_eq!(spec.cores, Some(CoreRange { min: 2, max: 4 }));
        assert_eq!(spec.memory, Some(2 << 30));
        assert_eq!(spec.host, ["a", "b"]);
        assert_eq!(read(&serde_json::to_string(&spec).unwrap()).unwrap(), spec);
        let packed = rmp_serde::to_vec_named(&spec).unwrap();
        assert_eq!(rmp_serde::from_slice::<JobSpec>(&packed).unwrap(), spec);
    }

    #[test]
    fn refusals_name_their_cause() {
        for (json, cause) in [
            (r#"{"corse": 2}"#, "corse"),
            (r#"{"ranks": 0}"#, "--ranks"),
            (r#"{"array": "9-0"}"#, "--array"),
            (r#"{"cores": 0}"#, "2..8"),
            (r#"{"cores": "4..2"}"#, "2..8"),
            (r#"{"threads": 0}"#, "--threads"),
            (r#"{"memory": 1024}"#, "512M"),
            (r#"{"memory": "3T"}"#, "2TiB"),
            (r#"{"time": 60}"#, "90s"),
            (r#"{"every": "0s"}"#, "--every"),
            (r#"{"env": {"A=B": ""}}"#, "A=B"),
            (r#"{"args": ["a\u0000b"]}"#, "NUL"),
            (r#"{"name": ""}"#, "not a name"),
        ] {
            let error = read(json).unwrap_err();
            assert!(error.contains(cause), "{json}: {error}");
        }
    }
}
