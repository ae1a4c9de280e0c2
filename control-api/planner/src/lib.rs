//! Decides where jobs run, and says why.
