//! The engine's modules form no cycle, and wasmtime stays behind the back end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// By module, the modules that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The code of a file, or of all the files in a folder, without its comments.
fn code(path: &Path) -> String {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|it| !it.trim_start().starts_with("//"));
    lines.map(|line| format!("{line}\n")).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

/// The name after each `crate::`, or all those of a list in braces.
fn named_from_root(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|rest| {
        let list = rest.strip_prefix('{').and_then(|it| it.split(';').next());
        words(list.or(words(rest).next()).unwrap())
    })
}

fn graph() -> Graph {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for path in fs::read_dir(source).unwrap().map(|it| it.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_string();
        modules.insert(name, code(&path));
    }
    // What the root exports counts as the module that it comes from.
    let root = modules.remove("lib").unwrap();
    let mut owners: BTreeMap<&str, &str> = modules.keys().map(|it| (&**it, &**it)).collect();
    for export in root.split("pub use ").skip(1) {
        let mut names = words(export.split(';').next().unwrap());
        let module = names.next().unwrap();
        owners.extend(names.map(|name| (name, module)));
    }
    let uses = |(module, code): (&String, &String)| {
        let used = named_from_root(code).filter_map(|name| owners.get(name));
        let others = used.filter(|&used| used != module).map(|it| it.to_string());
        (module.clone(), others.collect())
    };
    modules.iter().map(uses).collect()
}

/// What is left when no module can be taken away that uses none of the rest, or that none uses.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.retain(|module, uses| {
            uses.retain(|used| before.contains_key(used));
            !uses.is_empty() && before.values().any(|uses| uses.contains(module))
        });
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn the_modules_form_no_cycle() {
    assert_eq!(cycles(graph()), Graph::new());
}

#[test]
fn any_use_of_a_higher_layer_would_be_a_cycle() {
    let layers = ["services", "rank", "host", "thread", "part", "job"];
    for pair in layers.windows(2) {
        let mut graph = graph();
        graph.get_mut(pair[0]).unwrap().insert(pair[1].into());
        assert!(cycles(graph).contains_key(pair[0]), "{pair:?}");
    }
}

#[test]
fn only_the_back_end_and_its_reference_link_wasmtime() {
    let lock = fs::read_to_string(rove_test_support::repository("Cargo.lock")).unwrap();
    let packages = lock.split("[[package]]\nname = ");
    let ours = packages.filter(|it| it.starts_with("\"rove") && it.contains("\n \"wasmtime"));
    let names = Vec::from_iter(ours.filter_map(|package| package.split('"').nth(1)));
    assert_eq!(names, ["rove-backend", "rove-differential"]);
}
