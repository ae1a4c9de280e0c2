//! The OpenAPI document, and what each role may do on each of its routes.

use std::collections::HashSet;
use std::fs;

use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, guest};
use serde_json::Value;

use super::{ids, new_token, rove_as};

/// Each operation's method, route and description.
pub fn operations(document: &Value) -> Vec<(String, &str, &Value)> {
    let mut all = Vec::new();
    for (route, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            all.push((method.to_uppercase(), route.as_str(), operation));
        }
    }
    all
}

#[test]
fn the_committed_openapi_document_is_current_and_whole() {
    let served = Grid::new(&[]).curl_as("", "/openapi.json", &[]);
    let path = rove_test_support::repository("docs/openapi.json");
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, &served.body).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == served.body;
    assert!(
        is_current,
        "run this test with UPDATE=1, and commit docs/openapi.json"
    );

    let document: Value = served.json(200);
    for reference in served.body.split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(
            document["components"]["schemas"][name].is_object(),
            "{name}"
        );
    }
    let mut names = HashSet::new();
    for (_, route, operation) in operations(&document) {
        assert!(
            names.insert(operation["operationId"].as_str().unwrap()),
            "{route}"
        );
        assert!(operation["summary"].is_string(), "{route}");
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let in_path = parameters.filter(|parameter| parameter["in"] == "path");
        let declared: HashSet<&str> = in_path.map(|it| it["name"].as_str().unwrap()).collect();
        assert_eq!(
            declared,
            route.split(['{', '}']).skip(1).step_by(2).collect(),
            "{route}"
        );
    }
}

/// Kept apart from the server's own rules, so that a new route must be entered here.
fn allowed(method: &str, route: &str) -> &'static str {
    let Some(route) = route.strip_prefix("/api/v1") else {
        assert!(["/healthz", "/metrics"].contains(&route), "{route}");
        return "admin owner stranger viewer agent nobody";
    };
    let is_about_one = route.starts_with("/jobs/{id}") || route.starts_with("/arrays/{array}");
    match (method, route) {
        ("GET", "/me" | "/demand") => "admin owner stranger viewer agent",
        ("GET", "/jobs" | "/job-counts" | "/hosts" | "/hosts/{name}" | "/limits") => {
            "admin owner stranger viewer"
        }
        ("GET", "/storage") => "admin owner stranger viewer",
        (_, _) if route.starts_with("/storage/set-aside/") => "admin",
        ("POST", "/jobs" | "/jobs/batch" | "/jobs/check") => "admin owner stranger",
        ("GET", "/jobs/{id}/checkpoints/{number}") => "admin owner",
        ("GET", _) if is_about_one => "admin owner viewer",
        (_, _) if is_about_one => "admin owner",
        ("POST", "/hosts/{name}/drain" | "/hosts/{name}/undrain") => "admin",
        (_, "/tokens" | "/tokens/{token}") => "admin",
        _ => panic!("say who may {method} {route}"),
    }
}

#[test]
fn every_route_admits_just_its_roles() {
    let grid = Grid::new(&[]);
    let owner = new_token(&grid, "ann", &[]);
    let callers = [
        ("admin", grid.token("token")),
        ("owner", owner.clone()),
        ("stranger", new_token(&grid, "bob", &[])),
        ("viewer", new_token(&grid, "eve", &["--role", "viewer"])),
        ("agent", grid.token("agent-token")),
        ("nobody", String::new()),
    ];
    let submit = ["submit", &guest("act"), "--array", "0-1"];
    assert_eq!(rove_as(&grid, &owner, &submit).succeeds(), "1\n");
    let document: Value = grid.curl_as("", "/openapi.json", &[]).json(200);
    let operations = operations(&document);
    assert!(
        operations
            .iter()
            .any(|(_, route, _)| route.ends_with("/logs"))
    );
    for (method, route, operation) in operations {
        let value = |(index, part): (usize, &str)| match (index % 2, part) {
            (0, text) => text.to_string(),
            (_, "id") => "2".into(),
            _ => "1".into(),
        };
        let path: String = route.split(['{', '}']).enumerate().map(value).collect();
        // A parameter that no route takes keeps the jobs from being changed or removed.
        let path = format!("{path}?harmless");
        for (who, token) in &callers {
            let status = grid.curl_as(token, &path, &["-X", &method]).status;
            let is_right = match allowed(&method, route).contains(who) {
                true => ![401, 403, 405].contains(&status) && status < 500,
                false => status == if token.is_empty() { 401 } else { 403 },
            };
            assert!(is_right, "{who} got {status} for {method} {path}");
        }
        let is_documented = |role| operation["security"].to_string().contains(role);
        for (role, who) in [("user", "owner"), ("viewer", "viewer"), ("agent", "agent")] {
            let who_may = allowed(&method, route);
            let needs_it = who_may.contains(who) && !who_may.contains("nobody");
            assert_eq!(is_documented(role), needs_it, "{role}: {method} {route}");
        }
    }
    assert_eq!(grid.job("2").events, 1);
}

#[test]
fn a_user_has_its_own_jobs_keys_and_priority() {
    let grid = Grid::new(&[]);
    let ann = new_token(&grid, "ann", &[]);
    let bob = new_token(&grid, "bob", &["--max-priority", "5"]);
    let viewer = new_token(&grid, "eve", &["--role", "viewer"]);
    let module = format!("module=@{}", guest("act"));
    let post = |token, spec| {
        let args = ["-H", "Idempotency-Key: k", "-F", &module, "-F", spec];
        grid.curl_as(token, "/api/v1/jobs", &args)
    };
    let urgent = r#"spec={"priority": 5}"#;
    post(&ann, urgent).is_problem(403, "forbidden", "at most 0");
    assert_eq!(post(&ann, "spec={}").json::<Job>(201).owner, "ann");
    assert_eq!(post(&bob, urgent).json::<Job>(201).owner, "bob");

    let list = |token, flags: &[&str]| {
        ids(&rove_as(&grid, token, &[&["ls", "--json"], flags].concat()).succeeds())
    };
    assert_eq!(list(&ann, &[]), "1");
    assert_eq!(list(&ann, &["--owner", "bob"]), "");
    assert_eq!(list(&viewer, &[]), "1 2");
    assert_eq!(list(&viewer, &["--owner", "bob"]), "2");
    let counts: Value = grid.curl_as(&ann, "/api/v1/job-counts", &[]).json(200);
    assert_eq!(counts["pending"], 1);

    // The same id in another spelling is still checked.
    for id in ["2", "+2", "02", "%32"] {
        grid.curl_as(&ann, &format!("/api/v1/jobs/{id}"), &[])
            .is_problem(403, "forbidden", "job 2 is not ann's");
    }
    let second = new_token(&grid, "ann", &[]);
    rove_as(&grid, &second, &["cancel", "1"]).succeeds();
    rove_as(&grid, &viewer, &["cancel", "2"]).fails(125, "the role viewer cannot do this");
}
