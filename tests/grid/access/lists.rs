//! Searching, sorting and paging.

use super::ids;
use rove_test_cli::grid::Grid;

#[test]
fn jobs_are_searched_and_sorted() {
    let grid = Grid::new(&[]);
    for name in ["Heat", "50% & more", "Éclair", "heat2"] {
        grid.submit("act", &["--name", name], &[]);
    }
    grid.rove(&["cancel", "2"]).succeeds();
    grid.rove(&["suspend", "3"]).succeeds();
    let cases: [(&[&str], _); 11] = [
        (&[], "1 2 3 4"),
        (&["HEAT"], "1 4"),
        (&["éCL"], "3"),
        (&["% &"], "2"),
        (&["3"], "3"),
        (&["--state", "cancelled,suspended"], "2 3"),
        (&["--state", "pending", "--state", "cancelled"], "1 2 4"),
        (&["--sort", "name"], "2 1 4 3"),
        (&["--sort", "-state"], "2 3 4 1"),
        (&["--sort", "-id", "--limit", "2", "--offset", "1"], "3 2"),
        (
            &[
                "--offset",
                "18446744073709551615",
                "--limit",
                "18446744073709551615",
            ],
            "",
        ),
    ];
    for (flags, expected) in cases {
        let listed = grid.rove(&[&["ls", "--json"], flags].concat()).succeeds();
        assert_eq!(ids(&listed), expected, "{flags:?}");
    }
    for (query, cause) in [
        ("state=done", "succeeded"),
        ("sort=size", "running_seconds"),
        ("limit=-1", "limit"),
        ("limt=1", "limt"),
    ] {
        grid.curl(&format!("/jobs?{query}"), &[])
            .is_problem(400, "bad_request", cause);
    }
}

#[test]
fn following_the_links_gives_every_job_once() {
    let grid = Grid::new(&[]);
    grid.submit("act", &["--name", "a&b", "--array", "1-2500"], &[]);
    let (mut pages, mut next) = (Vec::new(), Some("/jobs?q=a%26b&limit=1100".to_string()));
    while let Some(path) = next {
        pages.push(ids(&grid.curl(&path, &["-D", "headers"]).body));
        let headers = grid.read("headers");
        assert!(headers.contains("x-total-count: 2500\r"), "{headers}");
        assert_eq!(headers.contains(r#"rel="prev""#), pages.len() > 1);
        let link = headers.split_once(r#">; rel="next""#);
        next = link.map(|(before, _)| before.rsplit_once("</api/v1").unwrap().1.into());
    }
    let all: Vec<String> = (2..=2501).map(|id: u32| id.to_string()).collect();
    assert_eq!((pages.len(), pages.join(" ")), (3, all.join(" ")));
    assert_eq!(grid.rove(&["ls"]).succeeds().lines().count(), 1 + 2500);
}
