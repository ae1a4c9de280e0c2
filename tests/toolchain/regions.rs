//! The verdicts on parallel regions, against those written beside the directives in `regions/`.

use std::collections::BTreeMap;
use std::fs::{self, File};

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};
use serde_json::Value;
use wasmparser::{Parser, Payload};

fn records(bytes: &[u8]) -> Vec<Value> {
    let sections = Parser::new(0)
        .parse_all(bytes)
        .filter_map(|payload| match payload.unwrap() {
            Payload::CustomSection(section) if section.name() == "rove.regions" => {
                Some(section.data())
            }
            _ => None,
        });
    sections
        .flat_map(|data| {
            serde_json::Deserializer::from_slice(data)
                .into_iter()
                .map(Result::unwrap)
        })
        .collect()
}

/// For each line with a region, why it does not qualify, if it does not.
fn verdicts(object: &[u8]) -> BTreeMap<usize, Option<String>> {
    let mut verdicts = BTreeMap::<_, Option<_>>::new();
    for record in records(object) {
        let location = record["location"].as_str().unwrap();
        // Once in the record, and once as the string that the runtime gets.
        let in_data = [location.as_bytes(), &[0]].concat();
        assert!(
            object.windows(in_data.len()).any(|bytes| bytes == in_data),
            "{location} is not in the data"
        );
        let verdict = verdicts
            .entry(location.rsplit(';').nth(3).unwrap().parse().unwrap())
            .or_default();
        if !record["redividable"].as_bool().unwrap() {
            *verdict = Some(record["reason"].as_str().unwrap().to_owned());
        }
    }
    verdicts
}

fn check(file: &str, flags: &str) {
    let folder = Folder::copy_of("tests/toolchain/regions");
    let (compiler, comment) = match file.ends_with(".f90") {
        true => ("fc", "!"),
        false => ("cc", "//"),
    };
    folder
        .rove(&format!("{compiler} -fopenmp {flags} -c {file} -o out.o"))
        .succeeds();
    let mut verdicts = verdicts(&fs::read(folder.path("out.o")).unwrap());
    let mut faults = Vec::new();
    for (line, number) in folder.read(file).lines().zip(1..) {
        let expected = match line.split_once(&format!(" {comment} no: ")) {
            Some((_, words)) => Some(words),
            None if line.ends_with(&format!(" {comment} yes")) => None,
            None => continue,
        };
        match (expected, verdicts.remove(&number)) {
            (None, Some(None)) => {}
            (Some(words), Some(Some(reason))) if reason.contains(words) => {}
            (_, found) => faults.push(format!("{file}:{number}: {line}\n    but: {found:?}")),
        }
    }
    assert!(faults.is_empty(), "with {flags}:\n{}", faults.join("\n"));
    assert_eq!(
        verdicts,
        BTreeMap::new(),
        "these regions have no expected verdict"
    );
}

#[test]
fn clauses_decide() {
    check("clauses.c", "-O2");
    check("clauses.c", "-O0 -g");
}

#[test]
fn calls_are_followed() {
    check("calls.c", "-O2 -g -Wall -Werror");
    check("calls.c", "-O0");
}

#[test]
fn objects_and_templates_are_seen_through() {
    check("objects.cc", "-O1");
}

#[test]
fn fortran_regions_are_judged_by_what_they_do() {
    check("loops.f90", "-O2");
    check("loops.f90", "-O0 -g");
}

const LOOP: &str =
    "void fill(int *a) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i] = i;\n}\n";

#[test]
fn any_way_of_giving_the_source_has_a_verdict() {
    let folder = Folder::with(&[("loop.c", LOOP), ("é \"q\";.c", LOOP)]);
    folder.rove("cc -fopenmp -E loop.c -o loop.i").succeeds();
    for source in ["loop.i", "é \"q\";.c", "-"] {
        let mut command = folder.command(rove(), "cc -fopenmp -c -o out.o");
        finish(
            command
                .arg(source)
                .stdin(File::open(folder.path("loop.c")).unwrap()),
        )
        .succeeds();
        let object = fs::read(folder.path("out.o")).unwrap();
        assert_eq!(verdicts(&object), BTreeMap::from([(2, None)]), "{source}");
    }
}

#[test]
fn a_stripped_module_has_the_records_of_the_objects_that_it_uses() {
    let main =
        "void fill(int *);\nint main(void) {\nint a[9];\n#pragma omp parallel\nfill(a);\n}\n";
    let unused = LOOP.replace("fill", "unused");
    let folder = Folder::with(&[("main.c", main), ("loop.c", LOOP), ("unused.c", &unused)]);
    folder.rove("cc -fopenmp -c loop.c unused.c").succeeds();
    finish(&mut folder.command("ar", "rc libloop.a loop.o unused.o")).succeeds();
    folder
        .rove("cc -fopenmp -s main.c -L. -lloop -o app.wasm")
        .succeeds();
    let records = records(&fs::read(folder.path("app.wasm")).unwrap());
    let summary: Vec<_> = records
        .iter()
        .map(|r| (r["location"].as_str(), r["redividable"].as_bool()))
        .collect();
    assert_eq!(
        summary,
        [
            (Some(";main.c;main;4;1;;"), Some(false)),
            (Some(";loop.c;fill;2;1;;"), Some(true))
        ]
    );
}

#[test]
fn clangs_ir_builder_has_its_if_clause() {
    let source = "#include <omp.h>\n#include <stdio.h>\nint main(int argc, char **argv) {\nint came = 0;\n\
                  #pragma omp parallel if (argc > 1)\n{\n#pragma omp critical\ncame += omp_get_level();\n}\n\
                  printf(\"%d\", came);\n}\n";
    let folder = Folder::with(&[("if.c", source)]);
    let built = folder.rove("cc -fopenmp -fopenmp-enable-irbuilder if.c -o if.wasm");
    built.succeeds();
    assert_eq!(folder.rove("run if.wasm --threads 3").succeeds(), "1");
    assert_eq!(folder.rove("run if.wasm --threads 3 -- x").succeeds(), "3");
}
