//! Runs original and rewritten modules side by side on plain wasmtime.
