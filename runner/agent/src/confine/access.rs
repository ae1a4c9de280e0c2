//! Landlock: which files and ports a process can reach.

use std::path::Path;

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, LandlockStatus, NetPort,
    PathBeneath, PathFd, RestrictSelfAttr, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    make_bitflags, path_beneath_rules,
};

use super::{Gaps, Sandbox};

/// The newest whose rights are known here. An older kernel enforces those that it has.
const KNOWN: ABI = ABI::V6;
const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const PLAIN_FILES: BitFlags<AccessFs> = make_bitflags!(
    AccessFs::{ReadFile | ReadDir | WriteFile | Truncate | MakeReg | RemoveFile | MakeDir}
);
const TREES: BitFlags<AccessFs> = make_bitflags!(AccessFs::{MakeSym | RemoveDir | Refer});
/// From these the standard library learns how many cores it has.
const PROCESSORS: [&str; 2] = ["/sys/devices/system/cpu", "/sys/fs/cgroup"];

/// Without a sandbox, the process gets no folder. False if the kernel cannot.
pub fn restrict(sandbox: Option<&Sandbox>, gaps: &mut Gaps) -> Result<bool> {
    // Before it knew `Refer`, Landlock refused every move between folders, which guests need.
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if strict.handle_access(AccessFs::Refer).is_err() {
        gaps.guards.push(
            "Landlock is missing (it needs Linux 5.19, with landlock among the lsm= boot options), \
             so an intruder could reach every file of this user"
                .into(),
        );
        return Ok(false);
    }
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(KNOWN))?
        .scope(Scope::from_all(KNOWN))?;
    if !sandbox.is_some_and(|sandbox| sandbox.uses_tcp) {
        ruleset = ruleset.handle_access(AccessNet::from_all(KNOWN))?;
    }
    let own_process = PathFd::new("/proc/self")?;
    let mut ruleset = (ruleset.create()?)
        .add_rule(PathBeneath::new(&own_process, READ))?
        .add_rules(path_beneath_rules(PROCESSORS, READ))?;
    // A rule holds an inode, and /proc makes a new one for a folder that nobody keeps open.
    std::mem::forget(own_process);
    if let Some(sandbox) = sandbox {
        ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(sandbox.folder)?, PLAIN_FILES))?;
    }
    if let Some(work) = sandbox.and_then(|sandbox| sandbox.work) {
        ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(work)?, TREES))?;
    }
    if let LandlockStatus::Available { effective_abi, .. } = ruleset.restrict_self()?.landlock
        && effective_abi < ABI::V8
    {
        gaps.ports = Some(format!(
            "this kernel's Landlock has version {}, not 8, so a runner of a job that spans hosts \
             could call any TCP port",
            effective_abi as u32
        ));
    }
    Ok(true)
}

pub fn restrict_ports(work: &Path, ports: impl IntoIterator<Item = u16>) -> Result<()> {
    // Every layer refuses moves between folders unless it grants them.
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::Refer)?
        .handle_access(AccessNet::from_all(KNOWN))?
        .create()?
        .add_rule(PathBeneath::new(PathFd::new(work)?, AccessFs::Refer))?;
    for port in ports {
        ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
    }
    ruleset.all_threads(true)?.restrict_self()?;
    Ok(())
}
