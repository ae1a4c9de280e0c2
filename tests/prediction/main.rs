//! `rove profile` and `rove predict`.
