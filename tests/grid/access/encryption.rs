//! A server that others can reach: its own certificate, and the tokens by which it is recognized.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rove_protocol::access::Fingerprint;
use rove_test_cli::grid::{Grid, LONG_LEASE, Storage, start, until};
use rove_test_support::Finished;

use super::network::{HEAD, Tap, on_own_network};
use super::{new_token, rove_as, secret, start_agent_with_token};

const PORT: u16 = 7683;
const UNTRUSTED: &str = "does not end in its key's fingerprint";

fn serve_on(grid: &mut Grid, address: &str, flags: &[&str]) {
    grid.server = None;
    grid.url = format!("http://{address}:{PORT}");
    grid.server_flags = flags.iter().map(|flag| flag.to_string()).collect();
    grid.start_server();
}

/// As from another machine, which has none of the server's files.
#[track_caller]
fn ls_from_afar(grid: &Grid, url: &str, token: &str, flags: &[&str]) -> Finished {
    let mut ls = grid.command(&["ls", "--server", url]);
    ls.args(flags).env("XDG_DATA_HOME", grid.path("afar"));
    start(ls.env("ROVE_TOKEN", token)).finish()
}

fn start_agent_through(grid: &mut Grid, url: &str, name: &str) {
    grid.environment.insert("ROVE_SERVER".into(), url.into());
    let token = grid.token("agent-token");
    start_agent_with_token(grid, &token, name);
    grid.environment.remove("ROVE_SERVER");
}

fn public_grid(flags: &[&str]) -> (Grid, Tap) {
    let mut grid = Grid::unstarted(LONG_LEASE);
    serve_on(&mut grid, HEAD, flags);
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
        let (ann, url) = (new_token(&grid, "ann", &[]), tap.address.to_string());
        ls_from_afar(&grid, &url, &ann, &[]).succeeds();
        start_agent_through(&mut grid, &url, "a");
        start_agent_through(&mut grid, &format!("https://{url}"), "b");
        let id = grid.start_steps(&["--env", "WORD=unspeakable"]);

        let certificate = grid.read("rove/server/own-cert.pem");
        serve_on(&mut grid, "0.0.0.0", &[]);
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
        ls_from_afar(&other, &other.url, &token, &[]).fails(125, UNTRUSTED);
        rove_as(&other, &agents, &["agent", "--name", "a"]).fails(125, UNTRUSTED);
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
        ls_from_afar(&grid, &plain, &token, &[]).fails(125, "use https://");
        let agent = ["agent", "--name", "a", "--server", &plain];
        rove_as(&grid, &agents, &agent).fails(125, "use https://");
        let mistaken = [
            "server",
            "--data=other",
            "--listen=0.0.0.0:0",
            "--url=http://head",
        ];
        grid.rove(&mistaken).fails(125, "or give --plaintext");

        serve_on(&mut grid, HEAD, &["--plaintext"]);
        assert_eq!(grid.url, format!("http://{HEAD}:{PORT}"));
        ls_from_afar(&grid, &tap.address.to_string(), &token, &[]).fails(125, "does not speak TLS");
        assert!(!tap.saw(secret(&token)) && !tap.saw(secret(&agents)));
        ls_from_afar(&grid, &plain, &token, &[]).succeeds();
        assert!(tap.saw(secret(&token)));
        start_agent_through(&mut grid, &plain, "a");
        let id = grid.submit("act", &[], &["say", "plain"]);
        assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "plain\n");
    });
}

#[test]
fn tokens_without_a_fingerprint_stay_valid_when_a_server_goes_public() {
    on_own_network(|| {
        let mut grid = Grid::new(&[]);
        assert!(grid.url.starts_with("http://"));
        let whole = new_token(&grid, "ann", &[]);
        let (bare, own) = (secret(&whole), "the-operator's.own-token");
        grid.write("rove/server/token", own);
        serve_on(&mut grid, "127.0.0.1", &[]);
        assert_eq!(grid.token("token"), own);

        serve_on(&mut grid, HEAD, &[]);
        assert_eq!(grid.token("token"), fingerprint(&whole).join(own));
        ls_from_afar(&grid, &grid.url, &grid.token("token"), &[]).succeeds();
        ls_from_afar(&grid, &grid.url, &whole, &[]).succeeds();
        ls_from_afar(&grid, &grid.url, bare, &[]).fails(125, UNTRUSTED);
        let trusting = ["--ca", "rove/server/own-cert.pem"];
        ls_from_afar(&grid, &grid.url, bare, &trusting).succeeds();
        rove_as(&grid, bare, &["ls"]).succeeds();

        // A certificate that lacks a name is made anew, with the same key.
        serve_on(&mut grid, "0.0.0.0", &[&format!("--url=192.0.2.2:{PORT}")]);
        assert_eq!(grid.url, format!("https://192.0.2.2:{PORT}"));
        ls_from_afar(&grid, &grid.url, bare, &trusting).succeeds();
        ls_from_afar(&grid, &grid.url, &whole, &[]).succeeds();
    });
}

#[test]
fn a_retired_key_is_replaced_once() {
    on_own_network(|| {
        let (mut grid, _) = public_grid(&[]);
        let old = new_token(&grid, "ann", &[]);
        let retire = format!("--retire-key={}", fingerprint(&old));
        serve_on(&mut grid, HEAD, &[&retire]);
        let mended = fingerprint(&grid.token("token")).join(secret(&old));
        serve_on(&mut grid, HEAD, &[&retire]);
        ls_from_afar(&grid, &grid.url, &old, &[]).fails(125, UNTRUSTED);
        ls_from_afar(&grid, &grid.url, &mended, &[]).succeeds();
        grid.rove(&["server", "--retire-key=old"])
            .fails(2, "64 hexadecimal digits");
    });
}

#[test]
fn a_server_that_is_rebuilt_from_its_database_and_bucket_is_still_recognized() {
    on_own_network(|| {
        let mut grid = Grid::unstarted(LONG_LEASE);
        grid.storage = Storage::production();
        serve_on(&mut grid, HEAD, &[]);
        let (token, certificate) = (grid.token("token"), grid.read("rove/server/own-cert.pem"));
        let url = grid.url.clone();
        start_agent_through(&mut grid, &url, "a");
        grid.server = None;
        fs::remove_dir_all(grid.path("rove/server")).unwrap();
        serve_on(&mut grid, HEAD, &[]);
        ls_from_afar(&grid, &grid.url, &token, &[]).succeeds();
        assert_eq!(grid.read("rove/server/own-cert.pem"), certificate);
        until("the agent's return", || {
            (grid.agents["a"].stderr().matches("is connected").count() == 2).then_some(())
        });

        grid.server = None;
        (grid.storage.database.as_ref().unwrap()).sql("DELETE FROM facts WHERE name LIKE 'tls-%'");
        serve_on(&mut grid, HEAD, &[]);
        ls_from_afar(&grid, &grid.url, &token, &[]).succeeds();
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
