//! Other databases and stores, and clean-up.
