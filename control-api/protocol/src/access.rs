//! Who calls the API, and with which tokens.
