//! A host's speed, and its link to the others of its site.

use super::host_named;
use rove_test_cli::grid::{Grid, start, until};

#[test]
fn a_host_s_speed_is_measured_unless_it_is_given() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("given", &["--speed", "2.5"]);
    assert_eq!(host_named(&grid, "given").unwrap().speed, 2.5);

    let mut agent = grid.command(&["agent", "--name", "measured"]);
    let agent = start(agent.env_remove("ROVE_SPEED"));
    super::until_logged(&agent, "measured the speed");
    let speed = until("the host", || host_named(&grid, "measured")).speed;
    assert!((0.01..100.0).contains(&speed), "{speed}");
    let told = format!("measured the speed of a core: {speed}\n");
    assert!(agent.stderr().contains(&told), "{}", agent.stderr());
}

#[test]
fn hosts_of_one_site_measure_their_link() {
    let mut grid = Grid::new(&[]);
    grid.start_agent_with("alone", &["--site", "elsewhere"]);
    grid.start_agent("a");
    grid.start_agent("b");
    for host in ["a", "b"] {
        let link = until("a link", || host_named(&grid, host)?.link);
        // Bounds that catch a wrong unit, and no busy machine.
        assert!((1e-7..1.0).contains(&link.latency_seconds), "{link:?}");
        assert!((1e3..1e12).contains(&link.bytes_per_second), "{link:?}");
    }
    assert_eq!(host_named(&grid, "alone").unwrap().link, None);
}
