//! What a running job measures about itself.
