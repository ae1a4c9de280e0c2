//! Other people's servers, on loopback, which end with the test process even if that is killed.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::wait_until;

/// Runs a server until its own stdin closes, and then removes the server's folder.
const KEEPER: &str = r#"signal=$1 folder=$2; shift 2
"$@" </dev/null & server=$!
read -r _
kill -s "$signal" $server; wait $server
rm -rf "$folder""#;

pub struct Service {
    keeper: Child,
    log: PathBuf,
}

impl Service {
    /// The caller adds the server's arguments and environment. `signal` must end it at once.
    pub fn command(program: &Path, signal: &str, folder: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", KEEPER, "keeper", signal]);
        command.arg(folder).arg(program).current_dir("/");
        // Ctrl-C must leave the keeper to do its work.
        command.process_group(0);
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command
    }

    /// Returns once its output has the words `ready`.
    pub fn start(command: &mut Command, folder: &Path, ready: &str) -> Self {
        let log = folder.join("log");
        let output = File::create(&log).unwrap();
        command.stdout(output.try_clone().unwrap()).stderr(output);
        let keeper = command.stdin(Stdio::piped()).spawn().unwrap();
        let service = Self { keeper, log };
        wait_until(ready, || service.log().contains(ready).then_some(()));
        service
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- {}:\n{}", self.log.display(), self.log());
        }
        // Waiting closes its stdin.
        let _ = self.keeper.wait();
    }
}

/// On an address that only this process uses, so that nobody takes the port before the server does.
pub fn free_address(service: u8) -> SocketAddr {
    let [_, high, middle, low] = std::process::id().to_be_bytes();
    let address = Ipv4Addr::new(127, service << 6 | high, middle, low);
    TcpListener::bind((address, 0))
        .unwrap()
        .local_addr()
        .unwrap()
}

/// In the PATH, or else in one of `folders`.
pub fn find_program(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut programs = (std::env::split_paths(&path).chain(folders)).map(|it| it.join(name));
    (programs.find(|program| program.is_file()))
        .unwrap_or_else(|| panic!("{name} is not installed: run `make setup`"))
}
