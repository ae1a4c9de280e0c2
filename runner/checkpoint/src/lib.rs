//! The checkpoint format and its chunk store.
