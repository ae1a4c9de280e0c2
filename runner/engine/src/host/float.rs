//! A thread's floating-point flags and rounding mode. During a host call they are in its state.

use super::{Context, Reply};
use rove_abi::float::{Exceptions, Imports, Rounding, exposes_environment};
use rove_rewrite::ModuleInfo;

/// Any other module always rounds to nearest and never sees a flag, so its calls cost nothing more.
pub fn tracks_float(module: &ModuleInfo) -> bool {
    (module.imports.iter()).any(|import| exposes_environment(&import.name))
}

impl Imports for Context {
    fn exceptions(&mut self) -> Reply<Exceptions> {
        Ok(self.state.float.exceptions)
    }

    fn set_exceptions(&mut self, raised: Exceptions) -> Reply<()> {
        self.state.float.exceptions = raised;
        Ok(())
    }

    fn rounding(&mut self) -> Reply<Rounding> {
        Ok(self.state.float.rounding)
    }

    fn set_rounding(&mut self, rounding: Rounding) -> Reply<()> {
        self.state.float.rounding = rounding;
        Ok(())
    }
}
