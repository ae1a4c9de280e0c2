//! The MPI samples verify, their checks can fail, and nothing that happens to a job changes a byte.

use std::fs;

use fastrand::Rng;
use rove_test_cli::toolchain::Folder;
use rove_test_support::finish;

use crate::jobs::Job;
use crate::open_mpi;

const CHANGES: usize = 8;

struct Sample {
    folder: Folder,
    name: &'static str,
    arguments: &'static str,
    /// What it prints under Open MPI. Its picture from there is in the folder.
    expected: String,
}

impl Sample {
    /// `sabotage` is a small slip in the numerics, as a replacement in the source.
    fn build(file: &'static str, arguments: &'static str, sabotage: (&str, &str)) -> Sample {
        let folder = Folder::copy_of("samples");
        let (name, ending) = file.split_once('.').unwrap();
        let (compiler, standard) = match ending {
            "f90" => ("fc", "f2018"),
            _ => ("cc", "c99"),
        };
        let source = folder.read(file);
        assert_eq!(source.matches(sabotage.0).count(), 1);
        let wrong = source.replace(sabotage.0, sabotage.1);
        fs::write(folder.path(&format!("wrong.{ending}")), wrong).unwrap();
        open_mpi::build(&folder, &format!("-fopenmp wrong.{ending}"));
        let wrong = open_mpi::run(&folder, 1, arguments);
        assert!(
            wrong.code == Some(1) && wrong.stdout.contains("\nWRONG\n"),
            "{wrong:?}"
        );

        let flags = format!("-std={standard} -pedantic -Wall -Wextra -Werror -fopenmp {file}");
        open_mpi::build(&folder, &flags);
        for bad in ["0", "64 -5", "64x", "64 64 64"] {
            finish(&mut folder.command(folder.path("native"), bad)).fails(2, "usage: ");
        }
        let expected = open_mpi::run(&folder, 2, arguments).succeeds();
        assert!(expected.ends_with("\nverified\n"), "{expected}");
        folder
            .rove(&format!("{compiler} -O3 {flags} -o sample.wasm"))
            .succeeds();
        Sample {
            folder,
            name,
            arguments,
            expected,
        }
    }

    fn run(&self, flags: &str) {
        let words = format!("run sample.wasm {flags} -- {}", self.arguments);
        assert_eq!(self.folder.rove(&words).succeeds(), self.expected);
    }

    fn start(&self, seed: u64, ranks: u32) -> Job<'_> {
        let job = format!("sample.wasm -n {ranks}");
        Job::start(&self.folder, seed, &job, self.arguments)
    }

    fn assert_picture(&self, output: &str, size: usize) {
        let read = |folder| fs::read(self.folder.path(&format!("{folder}/{}.ppm", self.name)));
        let picture = read(output).unwrap();
        let header = format!("P6\n{size} {size}\n255\n");
        let pixels = picture.strip_prefix(header.as_bytes()).unwrap();
        assert_eq!(pixels.len(), 3 * size * size);
        assert!(pixels.chunks(3).any(|pixel| pixel != &pixels[..3]));
        assert!(picture == read(".").unwrap());
    }

    fn check_malleable(&self, seed: u64, size: usize) {
        self.run("-n 3 --output undisturbed");
        self.assert_picture("undisturbed", size);

        let mut random = Rng::with_seed(seed);
        let mut worlds = vec![3];
        let mut job = self.start(seed, worlds[0]);
        // Once the picture is written, ranks begin to end, and a change would be refused.
        while job.is_stopped() && worlds.len() <= CHANGES && !job.so_far.stdout.contains("wrote") {
            let now = worlds[worlds.len() - 1];
            let next = match worlds.len() {
                1 => 1,
                _ => random.u32(1..=7),
            };
            if next == now || job.is_changing_world() {
                job.go_on("");
            } else {
                job.go_on(&format!("--ranks {next}"));
                worlds.push(next);
            }
        }
        let ended = job.finish_with_stops(2);
        let reported: Vec<&str> = (ended.stderr.lines())
            .filter(|line| line.starts_with("going on"))
            .collect();
        let asked: Vec<String> = worlds
            .windows(2)
            .map(|pair| format!("going on with {} ranks instead of {}", pair[1], pair[0]))
            .collect();
        // The last change may have come after the last probe.
        assert!(
            reported.len() >= 2 && (reported == asked || reported == asked[..asked.len() - 1]),
            "worlds {worlds:?}: {ended:?}"
        );
        assert_eq!(ended.succeeds(), self.expected, "worlds {worlds:?}");
        self.assert_picture("disturbed", size);
    }
}

#[test]
fn tsunami_is_the_same_whatever_resizes_happen() {
    let sabotage = ("pull = GRAVITY * step", "pull = 1.00001 * GRAVITY * step");
    Sample::build("tsunami.c", "200 1500", sabotage).check_malleable(1, 200);
}

#[test]
fn reservoir_is_the_same_whatever_resizes_happen() {
    let sabotage = (
        "pressure[i] += distance",
        "pressure[i] += 1.00001 * distance",
    );
    Sample::build("reservoir.c", "48 150", sabotage).check_malleable(2, 48);
}

#[test]
fn ranks_may_outnumber_the_rows() {
    let folder = Folder::copy_of("samples");
    folder.rove("cc -O1 reservoir.c -o sample.wasm").succeeds();
    let run = |ranks| folder.rove(&format!("run sample.wasm -n {ranks} -- 5 4"));
    assert_eq!(run(9).succeeds(), run(1).succeeds());
}

#[test]
fn ising_is_the_same_for_any_ranks_threads_and_stops() {
    let sabotage = ("exp(-4 / temperature)", "exp(-4.2 / temperature)");
    let sample = Sample::build("ising.c", "150 400", sabotage);
    sample.run("-n 1 --threads 3");
    sample.run("-n 6 --threads 1");
    let job = sample.start(3, 4);
    let resized = sample.folder.rove("restore saved --ranks 5");
    resized.fails(2, "MPI_Init_adapt");
    assert_eq!(job.finish_with_stops(8).succeeds(), sample.expected);
}

#[test]
fn vortex_is_the_same_for_any_ranks_threads_and_stops() {
    let sabotage = ("(3 * viscosity + 0.5_dp)", "(3 * viscosity + 0.502_dp)");
    let sample = Sample::build("vortex.f90", "80 600", sabotage);
    sample.run("-n 1 --threads 3");
    sample.run("-n 7 --threads 1");
    assert_eq!(
        sample.start(4, 3).finish_with_stops(8).succeeds(),
        sample.expected
    );
}
