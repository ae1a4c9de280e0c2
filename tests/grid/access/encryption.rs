//! A server that others can reach: its own certificate, and the tokens by which it is recognized.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rove_protocol::access::Fingerprint;
use rove_test_support::Finished;

use super::network::{HEAD, Tap, on_own_network};
use super::secret;
use crate::harness::{Grid, LONG_LEASE, Storage, start, until};

const PORT: u16 = 7683;
const UNTRUSTED: &str = "does not end in its key's fingerprint";

impl Grid {
    fn serve_on(&mut self, address: &str, flags: &[&str]) {
        self.server = None;
        self.url = format!("http://{address}:{PORT}");
        self.server_flags = flags.iter().map(|flag| flag.to_string()).collect();
        self.start_server();
    }

    /// As from another machine, which has none of the server's files.
    #[track_caller]
    fn ls_from_afar(&self, url: &str, token: &str, flags: &[&str]) -> Finished {
        let mut ls = self.command(&["ls", "--server", url]);
        ls.args(flags).env("XDG_DATA_HOME", self.path("afar"));
        start(ls.env("ROVE_TOKEN", token)).finish()
    }

    fn start_agent_through(&mut self, url: &str, name: &str) {
        self.environment.insert("ROVE_SERVER".into(), url.into());
        self.start_agent_as(&self.token("agent-token"), name);
        self.environment.remove("ROVE_SERVER");
    }
}

fn public_grid(flags: &[&str]) -> (Grid, Tap) {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.serve_on(HEAD, flags);
    (grid, Tap::to(format!("{HEAD}:{PORT}").parse().unwrap()))
}

fn fingerprint(token: &str) -> Fingerprint {
    Fingerprint::split(token).1.unwrap()
}

#[test]
fn a_token_is_all_it_takes_to_reach_a_server_by_any_address_unseen() {
    on_own_network(|| {
        let (mut grid, tap) = public_grid(&[]);
        assert_eq!(grid.url, format!("https://{HEAD}:{PORT}"));
        let (ann, url) = (grid.new_token("ann", &[]), tap.address.to_string());
        grid.ls_from_afar(&url, &ann, &[]).succeeds();
        grid.start_agent_through(&url, "a");
        grid.start_agent_through(&format!("https://{url}"), "b");
        let id = grid.start_steps(&["--env", "WORD=unspeakable"]);

        let certificate = grid.read("rove/server/own-cert.pem");
        grid.serve_on("0.0.0.0", &[]);
        assert_eq!(grid.url, format!("https://127.0.0.1:{PORT}"));
        assert_eq!(grid.read("rove/server/own-cert.pem"), certificate);
        grid.rove(&["ls", "--server", &format!("localhost:{PORT}")])
            .succeeds();
        for host in ["a", "b"] {
            grid.until_host(host, rove_protocol::rest::HostState::Up);
        }
        grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
        let trusting = ["--cacert", "rove/server/own-cert.pem"];
        assert_eq!(grid.curl("/jobs", &trusting).status, 200);
        grid.stop_and_verify(&id);
        let agents = grid.token("agent-token");
        for hidden in [secret(&ann), secret(&agents), "unspeakable", "HTTP/1.1"] {
            assert!(!tap.saw(hidden), "{hidden}");
        }
    });
}

#[test]
fn curl_recognizes_the_server_by_the_token_as_the_manual_says() {
    on_own_network(|| {
        let (grid, tap) = public_grid(&[]);
        let manual =
            fs::read_to_string(rove_test_support::repository("docs/operating.md")).unwrap();
        let example = manual
            .split("```sh")
            .find(|it| it.contains("--pinnedpubkey"));
        let (script, _) = example.unwrap().split_once("```").unwrap();
        let curl = |token: &str| {
            let mut shell = Command::new("bash");
            shell.args(["-ec", script]).env("no_proxy", "*");
            shell.env("ROVE_SERVER", format!("https://{}", tap.address));
            start(shell.env("ROVE_TOKEN", token)).finish()
        };
        let token = grid.token("token");
        assert_eq!(curl(&token).succeeds(), "[]");
        curl(&Fingerprint::of(b"another").join(secret(&token))).fails(90, "pinned public key");
    });
}

#[test]
fn another_server_at_the_address_is_sent_no_request() {
    on_own_network(|| {
        let (grid, _) = public_grid(&[]);
        let (token, agents) = (grid.token("token"), grid.token("agent-token"));
        drop(grid);
        let (other, _) = public_grid(&["--log-level=debug"]);
        other
            .ls_from_afar(&other.url, &token, &[])
            .fails(125, UNTRUSTED);
        other
            .rove_as(&agents, &["agent", "--name", "a"])
            .fails(125, UNTRUSTED);
        let log = || other.server.as_ref().unwrap().stderr();
        assert!(!log().contains("answered a request"));
        other.rove(&["ls"]).succeeds();
        assert!(log().contains("answered a request"));
    });
}

#[test]
fn a_token_goes_in_the_clear_only_if_both_sides_ask_for_that() {
    on_own_network(|| {
        let (mut grid, tap) = public_grid(&[]);
        let (token, agents) = (grid.token("token"), grid.token("agent-token"));
        let plain = format!("http://{}", tap.address);
        grid.ls_from_afar(&plain, &token, &[])
            .fails(125, "use https://");
        let agent = ["agent", "--name", "a", "--server", &plain];
        grid.rove_as(&agents, &agent).fails(125, "use https://");
        let mistaken = [
            "server",
            "--data=other",
            "--listen=0.0.0.0:0",
            "--url=http://head",
        ];
        grid.rove(&mistaken).fails(125, "or give --plaintext");

        grid.serve_on(HEAD, &["--plaintext"]);
        assert_eq!(grid.url, format!("http://{HEAD}:{PORT}"));
        grid.ls_from_afar(&tap.address.to_string(), &token, &[])
            .fails(125, "does not speak TLS");
        assert!(!tap.saw(secret(&token)) && !tap.saw(secret(&agents)));
        grid.ls_from_afar(&plain, &token, &[]).succeeds();
        assert!(tap.saw(secret(&token)));
        grid.start_agent_through(&plain, "a");
        let id = grid.submit("act", &[], &["say", "plain"]);
        assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "plain\n");
    });
}

#[test]
fn tokens_without_a_fingerprint_stay_valid_when_a_server_goes_public() {
    on_own_network(|| {
        let mut grid = Grid::new(&[]);
        assert!(grid.url.starts_with("http://"));
        let whole = grid.new_token("ann", &[]);
        let (bare, own) = (secret(&whole), "the-operator's.own-token");
        grid.write("rove/server/token", own);
        grid.serve_on("127.0.0.1", &[]);
        assert_eq!(grid.token("token"), own);

        grid.serve_on(HEAD, &[]);
        assert_eq!(grid.token("token"), fingerprint(&whole).join(own));
        grid.ls_from_afar(&grid.url, &grid.token("token"), &[])
            .succeeds();
        grid.ls_from_afar(&grid.url, &whole, &[]).succeeds();
        grid.ls_from_afar(&grid.url, bare, &[])
            .fails(125, UNTRUSTED);
        let trusting = ["--ca", "rove/server/own-cert.pem"];
        grid.ls_from_afar(&grid.url, bare, &trusting).succeeds();
        grid.rove_as(bare, &["ls"]).succeeds();

        // A certificate that lacks a name is made anew, with the same key.
        grid.serve_on("0.0.0.0", &[&format!("--url=192.0.2.2:{PORT}")]);
        assert_eq!(grid.url, format!("https://192.0.2.2:{PORT}"));
        grid.ls_from_afar(&grid.url, bare, &trusting).succeeds();
        grid.ls_from_afar(&grid.url, &whole, &[]).succeeds();
    });
}

#[test]
fn a_retired_key_is_replaced_once() {
    on_own_network(|| {
        let (mut grid, _) = public_grid(&[]);
        let old = grid.new_token("ann", &[]);
        let retire = format!("--retire-key={}", fingerprint(&old));
        grid.serve_on(HEAD, &[&retire]);
        let mended = fingerprint(&grid.token("token")).join(secret(&old));
        grid.serve_on(HEAD, &[&retire]);
        grid.ls_from_afar(&grid.url, &old, &[])
            .fails(125, UNTRUSTED);
        grid.ls_from_afar(&grid.url, &mended, &[]).succeeds();
        grid.rove(&["server", "--retire-key=old"])
            .fails(2, "64 hexadecimal digits");
    });
}

#[test]
fn a_server_that_is_rebuilt_from_its_database_and_bucket_is_still_recognized() {
    on_own_network(|| {
        let mut grid = Grid::unstarted(LONG_LEASE);
        grid.storage = Storage::production();
        grid.serve_on(HEAD, &[]);
        let (token, certificate) = (grid.token("token"), grid.read("rove/server/own-cert.pem"));
        grid.start_agent_through(&grid.url.clone(), "a");
        grid.server = None;
        fs::remove_dir_all(grid.path("rove/server")).unwrap();
        grid.serve_on(HEAD, &[]);
        grid.ls_from_afar(&grid.url, &token, &[]).succeeds();
        assert_eq!(grid.read("rove/server/own-cert.pem"), certificate);
        until("the agent's return", || {
            (grid.agents["a"].stderr().matches("is connected").count() == 2).then_some(())
        });

        grid.server = None;
        (grid.storage.database.as_ref().unwrap()).sql("DELETE FROM facts WHERE name LIKE 'tls-%'");
        grid.serve_on(HEAD, &[]);
        grid.ls_from_afar(&grid.url, &token, &[]).succeeds();
    });
}

#[test]
fn no_other_user_can_read_the_key_in_an_open_data_folder() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.storage = Storage::default();
    grid.write("rove/server/rove.db", "");
    for (name, mode) in [("rove/server", 0o755), ("rove/server/rove.db", 0o644)] {
        fs::set_permissions(grid.path(name), Permissions::from_mode(mode)).unwrap();
    }
    grid.start_server();
    assert!(grid.read("rove/server/own-key.pem").contains("PRIVATE KEY"));
    for entry in fs::read_dir(grid.path("rove/server")).unwrap().flatten() {
        let mode = entry.metadata().map_or(0, |it| it.permissions().mode());
        assert_eq!(mode & 0o077, 0, "{entry:?}");
    }
}
