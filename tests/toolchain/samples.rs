//! The samples verify with gcc and with Rove, and their checks can fail.

use std::fs;

use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

/// `sabotage` is a small slip in the numerics, as a replacement in the source.
fn check(name: &str, small: &str, longer: &str, sabotage: (&str, &str)) -> Folder {
    let folder = Folder::copy_of("samples");
    let native = |flags: &str, source: &str, arguments: &str| {
        let build =
            format!("-std=c99 -pedantic -Wall -Wextra -Werror {flags} {source} -o native -lm");
        finish(&mut folder.command("gcc", &build)).succeeds();
        finish(
            folder
                .command(folder.path("native"), arguments)
                .env("OMP_NUM_THREADS", "2"),
        )
    };
    let source = format!("{name}.c");
    for flags in ["-fopenmp", "-Wno-unknown-pragmas"] {
        assert!(
            native(flags, &source, small)
                .succeeds()
                .ends_with("\nverified\n")
        );
    }
    for arguments in ["0", "-5", "12x", "99999999999", "9 9 9"] {
        finish(&mut folder.command(folder.path("native"), arguments)).fails(2, "usage: ");
    }
    assert!(folder.read(&source).contains(sabotage.0));
    fs::write(
        folder.path("wrong.c"),
        folder.read(&source).replace(sabotage.0, sabotage.1),
    )
    .unwrap();
    let wrong = native("-fopenmp", "wrong.c", small);
    assert!(
        wrong.code == Some(1) && wrong.stdout.ends_with("\nWRONG\n"),
        "{wrong:?}"
    );

    folder
        .rove(&format!(
            "cc -O3 -Wall -Werror -fopenmp {source} -o {name}.wasm"
        ))
        .succeeds();
    let undisturbed = folder
        .rove(&format!(
            "run {name}.wasm --threads 4 --output reference -- {longer}"
        ))
        .succeeds();
    assert!(undisturbed.ends_with("\nverified\n"));
    assert_eq!(
        folder.run_with_stops(&format!("{name}.wasm"), longer),
        undisturbed
    );
    folder
}

#[test]
fn heat() {
    let folder = check(
        "heat",
        "40 50",
        "200 8000",
        ("- 4 * row[x]", "- 4.0001 * row[x]"),
    );
    let picture = fs::read(folder.path("reference/heat.ppm")).unwrap();
    let pixels = picture.strip_prefix(b"P6\n200 200\n255\n").unwrap();
    assert_eq!(pixels.len(), 200 * 200 * 3);
    assert!(pixels.starts_with(&[0; 3]) && pixels.contains(&255));
    assert!(fs::read(folder.path("heat.out/heat.ppm")).unwrap() == picture);
}

#[test]
fn cg() {
    check("cg", "20", "220", ("? -1 : 4;", "? -1 : 4.0001;"));
}

#[test]
fn nbody() {
    check(
        "nbody",
        "50 300",
        "1000 50",
        ("(square * sqrt(square))", "square"),
    );
}
