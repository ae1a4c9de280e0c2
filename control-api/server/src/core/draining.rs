//! Hosts that take no more jobs: by a user's word, their agent's, or the end of their reservation.

use std::time::Duration;

use rove_protocol::rest;
use rove_protocol::{Code, Problem};

use super::{Core, LinkId};

impl Core {
    pub fn host(&self, name: &str) -> Result<rest::Host, Problem> {
        let host = self.hosts().into_iter().find(|host| host.name == name);
        host.ok_or_else(|| {
            Code::HostUnavailable.because(format!("there is no host {name:?}: see `rove hosts`"))
        })
    }

    /// Has the host's jobs leave it, and keeps others off it until [`Self::undrain`].
    pub fn drain(&mut self, name: &str) -> Result<(), Problem> {
        self.host(name)?;
        self.change_ledger(|ledger| _ = ledger.drained.insert(name.into()));
        self.must_plan = true;
        Ok(())
    }

    pub fn undrain(&mut self, name: &str) -> Result<(), Problem> {
        self.host(name)?;
        self.change_ledger(|ledger| _ = ledger.drained.remove(name));
        self.must_plan = true;
        Ok(())
    }

    /// The host's agent is going, after `time_left` at the latest.
    pub fn leaving(&mut self, name: &str, link: LinkId, time_left: Duration) {
        let ends = self.now.checked_add(time_left).ok();
        if let Some(host) = self.linked(name, link) {
            (host.hello.leaving, host.ends) = (true, ends);
            self.must_plan = true;
        }
    }
}
