//! What the `saved` modules of all crates have in common: their encoding, and their error.
//!
//! Saved state is MessagePack with named fields. Its version is the checkpoint's format number.

#![forbid(unsafe_code)]

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a saved state cannot be restored, as a clause: "a task waits for itself".
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Refuses a state, for the reason given, unless the condition `holds`.
pub fn ensure(holds: bool, otherwise: &str) -> Result<(), Invalid> {
    holds.then_some(()).ok_or_else(|| Invalid(otherwise.into()))
}

pub fn encode(state: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(state).expect("plain data always encodes")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Invalid> {
    rmp_serde::from_slice(bytes).map_err(|error| Invalid(error.to_string()))
}
