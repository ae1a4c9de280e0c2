//! WASI preview 1 over a private work directory, as state that can be saved.
