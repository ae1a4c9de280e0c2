//! What a viewer is not shown.

use rove_test_cli::grid::Grid;
use serde_json::Value;

use super::roles::operations;
use super::{new_token, rove_as};

const HIDDEN: &str = "not-for-viewers";

#[test]
fn no_route_shows_a_viewer_the_variables_of_a_job() {
    let grid = Grid::new(&["a"]);
    let viewer = new_token(&grid, "eve", &["--role", "viewer"]);
    let variable = format!("--env=PASSWORD={HIDDEN}");
    let id = grid.start_steps(&[&variable]);
    grid.rove(&["checkpoint", &id]).succeeds();
    let array = grid.submit("act", &[&variable, "--array=0-1", "--cores=64"], &[]);

    let document: Value = grid.curl_as("", "/openapi.json", &[]).json(200);
    let routes = operations(&document)
        .into_iter()
        .filter(|(method, ..)| method == "GET");
    let paths = routes.map(|(_, route, _)| {
        let value = |(index, part)| match (index % 2, part) {
            (0, text) => text,
            (_, "id") => id.as_str(),
            (_, "array") => array.as_str(),
            _ => "1",
        };
        route.split(['{', '}']).enumerate().map(value).collect()
    });
    let queries = [
        format!("/api/v1/jobs?array={array}"),
        format!("/api/v1/jobs/{id}/events?follow&limit=3"),
    ];
    let shows = |token: &str, path: &str, flags: &[&str]| {
        grid.curl_as(token, path, &[flags, &["-o", "answer"]].concat());
        String::from_utf8_lossy(&std::fs::read(grid.path("answer")).unwrap()).contains(HIDDEN)
    };
    for path in paths.chain(queries) {
        assert!(!shows(&viewer, &path, &[]), "{path}");
    }
    for path in [
        format!("/api/v1/jobs/{id}"),
        format!("/api/v1/jobs/{id}/checkpoints/1"),
    ] {
        let download = |token: &str| {
            let form = format!("token={token}&path={path}&name=file");
            shows("", "/download", &["-d", &form])
        };
        assert!(
            download(&grid.token("token")) && !download(&viewer),
            "{path}"
        );
    }
    assert!(grid.rove(&["ls", "--json"]).succeeds().contains(HIDDEN));
    rove_as(&grid, &viewer, &["status", &id]).succeeds();
    rove_as(&grid, &viewer, &["fetch", &id, "--checkpoint"])
        .fails(125, "the role viewer cannot do this");
}
