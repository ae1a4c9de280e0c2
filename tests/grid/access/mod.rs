//! Tokens, TLS, limits, lists and metrics.
