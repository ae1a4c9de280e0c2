//! The list that says how to make each symbol of a library. It is a file beside the sources.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cache::Workshop;

/// One run of a compiler.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit {
    /// The object's name, without an ending.
    pub name: String,
    /// Within the library's folder.
    pub source: String,
    /// Beside the flags that all units have.
    pub flags: Vec<String>,
}

impl Unit {
    /// One that is named after its source.
    pub fn of(source: &str) -> Unit {
        let name = Path::new(source).file_stem().unwrap_or_default();
        Unit {
            name: name.to_string_lossy().into(),
            source: source.into(),
            flags: Vec::new(),
        }
    }
}

/// By symbol.
pub type Catalog = HashMap<String, Unit>;

pub fn write(workshop: &Workshop, library: &str, catalog: &Catalog) -> Result<()> {
    workshop.write(format!("{library}.json"), &serde_json::to_vec(catalog)?)
}

pub fn read(folder: &Path, library: &str) -> Result<Catalog> {
    let path = folder.join(format!("{library}.json"));
    let catalog = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    catalog().with_context(|| format!("cannot read {}", path.display()))
}

/// From sources, each with its symbols.
pub fn of_files(files: &[(&str, &[&str])]) -> Catalog {
    let entries = files.iter().flat_map(|(source, symbols)| {
        (symbols.iter()).map(|symbol| (symbol.to_string(), Unit::of(source)))
    });
    entries.collect()
}
