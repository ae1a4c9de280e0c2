//! Checks uploaded modules.

use std::path::Path;

use rove_protocol::{Code, Problem};

use crate::Checks;

pub struct Checker(Checks);

impl Checker {
    pub fn new(checks: Checks) -> Self {
        Self(checks)
    }

    /// Refuses a module that no host could run.
    pub async fn is_malleable(&self, path: &Path, _digest: [u8; 32]) -> Result<bool, Problem> {
        let failed = |error: std::io::Error| Code::Internal.because(error);
        let (wasm, check) = (tokio::fs::read(path).await.map_err(failed)?, self.0.module);
        let verdict = tokio::task::spawn_blocking(move || check(&wasm)).await;
        (verdict.map_err(|error| failed(error.into()))?)
            .map_err(|cause| Code::BadModule.because(cause).at("module"))
    }
}
