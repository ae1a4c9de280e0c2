//! Finds or builds the guest toolchain, and drives it.
