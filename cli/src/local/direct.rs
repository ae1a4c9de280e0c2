//! `./app` and `mpirun ./app`: a guest that runs as a native program would.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use rove_job::local;
use rove_protocol::JobSpec;
use rove_units::{parse_duration, parse_size};

use crate::{Usage, terminal};

type Words = std::vec::IntoIter<String>;

/// What the caller has given: the words after the subcommand, and the environment.
pub struct Call {
    words: Words,
    spec: JobSpec,
}

impl Call {
    pub fn of(arguments: impl Iterator<Item = OsString>) -> Result<Call> {
        let refusal = |word| Usage(format!("the argument {word:?} is not UTF-8"));
        let words = arguments.map(|word| word.into_string().map_err(refusal));
        let words = words.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut spec = JobSpec::default();
        for (name, value) in std::env::vars_os() {
            match (name.to_str(), value.to_str()) {
                (Some(name), Some(value)) => drop(spec.env.insert(name.into(), value.into())),
                _ => terminal::say(&format!(
                    "the variable {name:?} is left out: it is not UTF-8"
                )),
            }
        }
        Ok(Call { words, spec })
    }
}

/// `rove exec PROGRAM ARGS`, which a program's first line calls.
pub fn exec(Call { mut words, spec }: Call) -> Result<ExitCode> {
    let program = (words.next()).ok_or(Usage("`rove exec` needs a program".into()))?;
    run(Path::new(&program), &program, spec, words)
}

const MPIRUN_HELP: &str = "\
Usage: mpirun [FLAGS] PROGRAM [ARGS]

Runs a program that `rove cc` built on this machine, with your files and environment. Nothing is saved.

  -n, -np N                       ranks [default: 1]
  -x NAME[=VALUE], -env NAME VALUE  set a variable
  -wdir DIR                       start in this folder
  --threads, --cores, --elastic, --memory, --time, --env   as for `rove run`

Open MPI's and MPICH's flags for binding, mapping and transports are ignored.";

/// Flags that place ranks or tune another library, with the number of values that each takes.
#[rustfmt::skip]
const IGNORED: [(usize, &[&str]); 3] = [
    (0, &["oversubscribe", "allow-run-as-root", "use-hwthread-cpus", "report-bindings", "q", "quiet", "bind-to-none",
        "bind-to-core", "envall", "genvall"]),
    (1, &["bind-to", "map-by", "rank-by", "prefix", "launcher", "envlist", "genvlist"]),
    (2, &["mca", "gmca", "prtemca"]),
];

pub fn mpirun(
    Call {
        mut words,
        mut spec,
    }: Call,
) -> Result<ExitCode> {
    let mut folder = None;
    let program = loop {
        let word =
            (words.next()).ok_or(Usage("mpirun needs a program; see `mpirun --help`".into()))?;
        let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
            break word;
        };
        let (flag, mut attached) = flag
            .split_once('=')
            .map_or((flag, None), |it| (it.0, Some(it.1)));
        let mut value = || {
            let value = attached.take().map(String::from).or_else(|| words.next());
            value.ok_or_else(|| Usage(format!("{word} needs a value")))
        };
        match flag {
            "" => {}
            "n" | "np" | "c" | "ranks" => spec.ranks = Some(parse(flag, value()?, u32::from_str)?),
            "threads" => spec.threads = Some(parse(flag, value()?, u32::from_str)?),
            "cores" => spec.cores = Some(parse(flag, value()?, FromStr::from_str)?),
            "memory" => spec.memory = Some(parse(flag, value()?, parse_size)?),
            "time" | "timeout" => spec.time = Some(parse(flag, value()?, parse_duration)?),
            "elastic" => spec.elastic = true,
            "wdir" | "wd" => folder = Some(value()?),
            "x" | "env" | "genv" => {
                let first = value()?;
                match first.split_once('=') {
                    Some((name, value)) => drop(spec.env.insert(name.into(), value.into())),
                    // The ranks have the caller's variables anyway.
                    None if flag == "x" => {}
                    None => drop(spec.env.insert(first, value()?)),
                }
            }
            "H" | "host" | "hosts" if value()?.split(',').all(is_this_host) => {}
            "H" | "host" | "hosts" | "hostfile" | "machinefile" | "f" => Err(Usage(format!(
                "{word}: mpirun uses only this machine; for several, use `rove submit`"
            )))?,
            "h" | "help" => return answer(MPIRUN_HELP),
            "V" | "version" => return answer(concat!("mpirun (Rove) ", env!("CARGO_PKG_VERSION"))),
            _ => match IGNORED.iter().find(|(_, flags)| flags.contains(&flag)) {
                Some((values, _)) => (0..*values).try_for_each(|_| value().map(drop))?,
                None => Err(Usage(format!(
                    "mpirun has no flag {word}; see `mpirun --help`"
                )))?,
            },
        }
    };
    if words.as_slice().iter().any(|word| word == ":") {
        Err(Usage(
            "a job's ranks all run one program, so mpirun takes no `:`".into(),
        ))?;
    }
    if let Some(folder) = folder {
        std::env::set_current_dir(&folder)
            .map_err(|cause| Usage(format!("cannot start in {folder:?}: {cause}")))?;
    }
    run(&find(&program), &program, spec, words)
}

fn parse<T, E: std::fmt::Display>(
    flag: &str,
    value: String,
    parser: impl Fn(&str) -> Result<T, E>,
) -> Result<T, Usage> {
    parser(&value).map_err(|cause| Usage(format!("{value:?} is no value for -{flag}: {cause}")))
}

fn answer(text: &str) -> Result<ExitCode> {
    terminal::print(text)?;
    Ok(ExitCode::SUCCESS)
}

/// A host may come with its number of slots, as in `localhost:4`.
fn is_this_host(host: &str) -> bool {
    let name = host.split(':').next().unwrap_or(host);
    ["localhost", "127.0.0.1"].contains(&name)
        || name.as_bytes() == rustix::system::uname().nodename().to_bytes()
}

/// A name without a folder is looked for in the current one, and then on the PATH.
fn find(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").filter(|_| !program.contains('/'));
    let folders = path.iter().flat_map(std::env::split_paths);
    let places = [program.into()].into_iter();
    (places.chain(folders.map(|folder| folder.join(program))))
        .find(|path| path.is_file())
        .unwrap_or(program.into())
}

fn run(module: &Path, name: &str, mut spec: JobSpec, arguments: Words) -> Result<ExitCode> {
    spec.args = arguments.collect();
    // As for `rove run`, an inherited OMP_DYNAMIC does not make the job elastic. The guest still sees it.
    let dynamic = spec.env.remove_entry("OMP_DYNAMIC");
    let shape = spec.shape(local::available_cores())?;
    spec.env.extend(dynamic);
    let mut settings = spec.settings(shape, std::process::id().into());
    settings.name = name.into();
    Ok(local::run_directly(module, settings, super::code_cache(), terminal::say)?.into())
}
