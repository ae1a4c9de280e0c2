//! The control plane's server.
