//! The `OMP_*` variables.

use crate::allocator::{self, Traits};
use crate::limits;
use crate::saved::{Controls, Schedule};
use crate::schedule::KINDS;
use std::fmt;

/// A variable whose value makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{name}={value:?} is not valid: give {expected}")]
pub struct BadVariable {
    name: String,
    value: String,
    expected: &'static str,
}

/// What a job's settings and variables say. It does not change while the job lives.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub(crate) initial: Controls,
    /// Teams follow the cores.
    pub elastic: bool,
    /// The job's `--threads`, which also stands for the number of processors.
    pub(crate) threads: u32,
    /// Team sizes for nested regions: `OMP_NUM_THREADS` after its first item.
    pub(crate) nested_threads: Vec<u32>,
    pub(crate) cancellation: bool,
    pub(crate) stack_bytes: usize,
    /// Of the allocator that `OMP_ALLOCATOR` describes.
    pub(crate) allocator: Traits,
    pub(crate) max_task_priority: u32,
    pub(crate) league_size: u32,
    pub(crate) league_thread_limit: u32,
    /// `OMP_WAIT_POLICY=passive`: waiting threads do not spin.
    pub passive: bool,
    /// `OMP_DISPLAY_ENV`: show this environment at the start.
    pub display: bool,
    /// Variables that are set and have no effect, each with the reason.
    pub ignored: Vec<String>,
}

const BOOLEAN: &str = "true or false";
const POSITIVE: &str = "a whole number from 1";
const NATURAL: &str = "a whole number from 0";

impl Environment {
    /// `threads` and `elastic` have taken `OMP_NUM_THREADS` and `OMP_DYNAMIC` into account.
    pub fn new(
        threads: u32,
        elastic: bool,
        variables: &[(String, String)],
    ) -> Result<Self, BadVariable> {
        let mut environment = Self {
            initial: Controls {
                threads,
                dynamic: elastic,
                max_active_levels: 1,
                schedule: Schedule::default(),
                thread_limit: limits::TEAM_SIZE,
                default_device: 0,
                default_allocator: 1,
            },
            elastic,
            threads,
            stack_bytes: limits::DEFAULT_STACK,
            ..Self::default()
        };
        // Three variables set the nesting depth. The more specific one wins, so it goes last.
        let mut variables: Vec<_> = variables.iter().collect();
        variables.sort_by_key(|(name, _)| (name == "OMP_MAX_ACTIVE_LEVELS", name == "OMP_NESTED"));
        for (name, value) in variables {
            let text = value.trim().to_ascii_lowercase();
            if !text.is_empty() {
                environment
                    .set(name, &text)
                    .map_err(|expected| BadVariable {
                        name: name.clone(),
                        value: value.clone(),
                        expected,
                    })?;
            }
        }
        Ok(environment)
    }

    fn set(&mut self, name: &str, text: &str) -> Result<(), &'static str> {
        let initial = &mut self.initial;
        match name {
            "OMP_NUM_THREADS" => {
                let sizes: Option<Vec<u32>> = text.split(',').map(positive).collect();
                self.nested_threads = sizes.ok_or("team sizes such as 8, or 4,2")?.split_off(1);
                initial.max_active_levels = active_levels(self.nested_threads.len() as u32 + 1);
            }
            "OMP_NESTED" => {
                let nested = boolean(text).ok_or(BOOLEAN)?;
                initial.max_active_levels = if nested { limits::ACTIVE_LEVELS } else { 1 };
            }
            "OMP_MAX_ACTIVE_LEVELS" => {
                initial.max_active_levels = active_levels(natural(text).ok_or(NATURAL)?)
            }
            "OMP_SCHEDULE" => initial.schedule = schedule(text).ok_or(
                "static, dynamic, guided or auto, with a chunk size if you like, as in dynamic,64",
            )?,
            "OMP_THREAD_LIMIT" => {
                initial.thread_limit = positive(text).ok_or(POSITIVE)?.min(limits::TEAM_SIZE)
            }
            "OMP_STACKSIZE" => {
                self.stack_bytes =
                    stack_size(text).ok_or("a size from 16K to 1024G, such as 32M")?
            }
            "OMP_DEFAULT_DEVICE" => initial.default_device = natural(text).ok_or(NATURAL)? as i32,
            "OMP_ALLOCATOR" => {
                (initial.default_allocator, self.allocator) = allocator::parse(text)?
            }
            "OMP_CANCELLATION" => self.cancellation = boolean(text).ok_or(BOOLEAN)?,
            "OMP_MAX_TASK_PRIORITY" => self.max_task_priority = natural(text).ok_or(NATURAL)?,
            "OMP_NUM_TEAMS" => self.league_size = positive(text).ok_or(POSITIVE)?,
            "OMP_TEAMS_THREAD_LIMIT" => {
                self.league_thread_limit = positive(text).ok_or(POSITIVE)?
            }
            "OMP_WAIT_POLICY" if matches!(text, "active" | "passive") => {
                self.passive = text == "passive"
            }
            "OMP_WAIT_POLICY" => return Err("active or passive"),
            "OMP_DISPLAY_ENV" => {
                self.display = text == "verbose" || boolean(text).ok_or("true, false or verbose")?
            }
            "OMP_TARGET_OFFLOAD" if !matches!(text, "default" | "disabled") => {
                return Err("default or disabled, since target regions run on the host");
            }
            "OMP_PROC_BIND" | "OMP_PLACES" | "OMP_DISPLAY_AFFINITY" if text != "false" => {
                self.ignored.push(format!(
                    "{name} has no effect: Rove moves threads between cores"
                ))
            }
            _ => {}
        }
        Ok(())
    }
}

/// The report that `OMP_DISPLAY_ENV` and `omp_display_env` ask for.
impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let initial = &self.initial;
        let sizes = std::iter::once(&self.threads).chain(&self.nested_threads);
        let sizes: Vec<String> = sizes.map(u32::to_string).collect();
        let rows: [(&str, &dyn fmt::Display); 12] = [
            ("_OPENMP", &201811),
            ("OMP_CANCELLATION", &self.cancellation),
            ("OMP_DEFAULT_DEVICE", &initial.default_device),
            ("OMP_DYNAMIC", &initial.dynamic),
            ("OMP_MAX_ACTIVE_LEVELS", &initial.max_active_levels),
            ("OMP_MAX_TASK_PRIORITY", &self.max_task_priority),
            ("OMP_NUM_THREADS", &sizes.join(",")),
            ("OMP_PROC_BIND", &false),
            ("OMP_SCHEDULE", &initial.schedule),
            ("OMP_STACKSIZE", &format!("{}K", self.stack_bytes >> 10)),
            ("OMP_THREAD_LIMIT", &initial.thread_limit),
            (
                "OMP_WAIT_POLICY",
                if self.passive { &"passive" } else { &"active" },
            ),
        ];
        writeln!(f, "OPENMP DISPLAY ENVIRONMENT BEGIN")?;
        for (name, value) in rows {
            writeln!(f, "  {name}='{}'", value.to_string().to_uppercase())?;
        }
        writeln!(f, "OPENMP DISPLAY ENVIRONMENT END")
    }
}

pub(crate) fn active_levels(wanted: u32) -> u16 {
    wanted.min(limits::ACTIVE_LEVELS.into()) as u16
}

fn natural(text: &str) -> Option<u32> {
    text.trim()
        .parse()
        .ok()
        .filter(|&number| number <= i32::MAX as u32)
}

fn positive(text: &str) -> Option<u32> {
    natural(text).filter(|&number| number > 0)
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "1" | "on" | "yes" => Some(true),
        "false" | "0" | "off" | "no" => Some(false),
        _ => None,
    }
}

fn schedule(text: &str) -> Option<Schedule> {
    let (monotonic, text) = match text.split_once(':') {
        None => (false, text),
        Some((modifier, rest)) => match modifier.trim() {
            "monotonic" => (true, rest),
            "nonmonotonic" => (false, rest),
            _ => return None,
        },
    };
    let (kind, chunk) = match text.split_once(',') {
        None => (text, 0),
        Some((kind, chunk)) => (kind, positive(chunk)?.into()),
    };
    let (_, kind) = KINDS.into_iter().find(|known| known.0 == kind.trim())?;
    Some(Schedule {
        kind,
        chunk,
        monotonic,
    })
}

/// As the standard has it, a bare number counts kibibytes.
fn stack_size(text: &str) -> Option<usize> {
    let digits = text
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let unit: usize = match unit.trim() {
        "b" => 1,
        "" | "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return None,
    };
    let bytes = number.parse::<usize>().ok()?.checked_mul(unit)?;
    limits::STACK.contains(&bytes).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rove_abi::openmp::ScheduleKind;

    fn parse(variables: &[(&str, &str)]) -> Result<Environment, BadVariable> {
        let owned: Vec<_> = variables
            .iter()
            .map(|&(k, v)| (k.into(), v.into()))
            .collect();
        Environment::new(4, false, &owned)
    }

    #[test]
    fn values_are_read_in_any_case_and_spacing() {
        let environment = parse(&[
            ("OMP_SCHEDULE", " Monotonic : GUIDED , 7 "),
            ("OMP_STACKSIZE", "32 G"),
            ("OMP_CANCELLATION", "TRUE"),
            ("OMP_NUM_THREADS", "4, 3,2"),
            ("OMP_WAIT_POLICY", ""),
        ])
        .unwrap();
        let expected = Schedule {
            kind: ScheduleKind::Guided,
            chunk: 7,
            monotonic: true,
        };
        assert_eq!(environment.initial.schedule, expected);
        assert_eq!(environment.stack_bytes, 32 << 30);
        assert!(environment.cancellation);
        assert_eq!(environment.nested_threads, [3, 2]);
        assert_eq!(environment.initial.max_active_levels, 3);
        assert_eq!(
            parse(&[("OMP_STACKSIZE", "20000")]).unwrap().stack_bytes,
            20000 << 10
        );
    }

    #[test]
    fn the_most_specific_nesting_variable_wins_in_any_order() {
        let variables = [
            ("OMP_MAX_ACTIVE_LEVELS", "2"),
            ("OMP_NESTED", "false"),
            ("OMP_NUM_THREADS", "2,2,2"),
        ];
        assert_eq!(parse(&variables).unwrap().initial.max_active_levels, 2);
        assert_eq!(parse(&variables[1..]).unwrap().initial.max_active_levels, 1);
    }

    #[test]
    fn a_bad_value_is_named_with_what_would_do() {
        for (name, value, cure) in [
            ("OMP_SCHEDULE", "dynamic,0", "dynamic,64"),
            ("OMP_SCHEDULE", "fastest", "guided"),
            ("OMP_STACKSIZE", "1025G", "32M"),
            ("OMP_NUM_THREADS", "4,,2", "4,2"),
            ("OMP_NESTED", "maybe", "true or false"),
            (
                "OMP_ALLOCATOR",
                "omp_thread_mem_space",
                "omp_default_mem_alloc",
            ),
            (
                "OMP_ALLOCATOR",
                "omp_const_mem_alloc:pinned=true",
                "memory space",
            ),
            (
                "OMP_ALLOCATOR",
                "omp_const_mem_space:alignment=48",
                "power of two",
            ),
            (
                "OMP_ALLOCATOR",
                "omp_const_mem_space:colour=red",
                "pinned=true",
            ),
            (
                "OMP_ALLOCATOR",
                "omp_const_mem_space:fallback=allocator_fb",
                "fb_data",
            ),
            ("OMP_TARGET_OFFLOAD", "mandatory", "on the host"),
        ] {
            let message = parse(&[(name, value)]).unwrap_err().to_string();
            assert!(
                message.contains(name) && message.contains(value),
                "{message}"
            );
            assert!(message.contains(cure), "{message}");
        }
    }
}
