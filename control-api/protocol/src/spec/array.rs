//! Job arrays, in the syntax of Slurm's `--array`.

use std::collections::BTreeSet;
use std::str::FromStr;

use rove_settings::{BadSetting, refuse};

use super::JobSpec;
use crate::JobId;
use crate::limits::{MAX_ARRAY_JOBS, MAX_ARRAY_SPEC_BYTES, MAX_NAME_BYTES};
use rove_units::format_size;

/// `1,3,10-20:2%4`: indices, ranges with an optional step, and how many may run at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ArraySpec {
    /// Never empty. An index that is named twice counts once.
    pub indices: BTreeSet<u32>,
    pub limit: Option<u32>,
}

impl FromStr for ArraySpec {
    type Err = BadSetting;

    fn from_str(text: &str) -> Result<Self, BadSetting> {
        let bad = |part: &str| BadSetting {
            field: "array",
            cause: format!(
                "--array cannot use {part:?}: write indices and rising ranges with an optional \
                 :STEP, then an optional %LIMIT from 1, such as 0-99%8 or 1,5,10-20:2"
            ),
        };
        let (list, limit) = match text.split_once('%') {
            Some((list, limit)) => (list, Some(positive(limit).ok_or_else(|| bad(text))?)),
            None => (text, None),
        };
        let mut indices = BTreeSet::new();
        let mut named: usize = 0;
        for part in list.split(',') {
            for index in range(part).ok_or_else(|| bad(part))? {
                named += 1;
                if named > MAX_ARRAY_JOBS {
                    return refuse(
                        "array",
                        format!(
                            "--array names more than {MAX_ARRAY_JOBS} jobs: submit it in parts"
                        ),
                    );
                }
                indices.insert(index);
            }
        }
        Ok(Self { indices, limit })
    }
}

fn number(text: &str) -> Option<u32> {
    let digits = text.trim();
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn positive(text: &str) -> Option<u32> {
    number(text).filter(|&number| number > 0)
}

fn range(part: &str) -> Option<impl Iterator<Item = u32>> {
    let (first, rest) = part.split_once('-').unwrap_or((part, part));
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let (first, last, step) = (number(first)?, number(last)?, positive(step)?);
    (first <= last).then(|| (first..=last).step_by(step as usize))
}

impl JobSpec {
    pub fn array_spec(&self) -> Result<Option<ArraySpec>, BadSetting> {
        self.array.as_deref().map(str::parse).transpose()
    }

    pub(super) fn validate_array(&self) -> Result<(), BadSetting> {
        let Some(array) = self.array_spec()? else {
            return Ok(());
        };
        let variables = self.env.iter().flat_map(|(key, value)| [key, value]);
        let texts = self.args.iter().chain(&self.host).chain(variables);
        let each: usize = texts.map(|text| text.len() + size_of::<String>()).sum();
        if each as u64 * array.indices.len() as u64 > MAX_ARRAY_SPEC_BYTES {
            return refuse(
                "array",
                format!(
                    "the arguments and variables of all the jobs of --array come to more than {}: \
                 put them in an --input",
                    format_size(MAX_ARRAY_SPEC_BYTES)
                ),
            );
        }
        Ok(())
    }

    /// The spec of one job of the array `id`. Its name is its own, and so its output folder too.
    pub fn member(&self, id: JobId, index: u32, size: u32) -> Self {
        let mut member = self.clone();
        member.array = None;
        if let Some(name) = &mut member.name {
            let suffix = format!("_{index}");
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - suffix.len()));
            name.push_str(&suffix);
        }
        let variables = [
            ("ROVE_ARRAY_INDEX", index.to_string()),
            ("SLURM_ARRAY_TASK_ID", index.to_string()),
            ("SLURM_ARRAY_TASK_COUNT", size.to_string()),
            ("SLURM_ARRAY_JOB_ID", id.to_string()),
        ];
        (member.env).extend(variables.map(|(key, value)| (key.into(), value)));
        member
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurm_s_forms_are_read() {
        for (text, indices, limit) in [
            ("7", &[7][..], None),
            ("0-3%2", &[0, 1, 2, 3], Some(2)),
            ("0-15:4", &[0, 4, 8, 12], None),
            ("9,1-5:2,3%1", &[1, 3, 5, 9], Some(1)),
            ("4294967295", &[u32::MAX], None),
        ] {
            let array: ArraySpec = text.parse().unwrap();
            assert!(array.indices.iter().eq(indices), "{text}");
            assert_eq!(array.limit, limit, "{text}");
        }
    }

    #[test]
    fn bad_forms_are_refused_with_an_example() {
        let forms = "|,|1,|-1|3-1|1-|1-9:0|1:2|1-9%0|1-9%|%2|1%2%3|a|1..4|4294967296";
        for text in forms.split('|') {
            let error = text.parse::<ArraySpec>().unwrap_err().to_string();
            assert!(error.contains("0-99%8"), "{text}: {error}");
        }
    }

    #[test]
    fn an_array_s_size_is_bounded() {
        let error = "0-4294967295".parse::<ArraySpec>().unwrap_err();
        assert!(error.to_string().contains("more than 10000 jobs"));
        let mut spec = JobSpec {
            array: Some("1-10000".into()),
            ..JobSpec::default()
        };
        assert_eq!(spec.validate(), Ok(()));
        spec.args.push("x".repeat(1 << 20));
        assert!(spec.validate().unwrap_err().to_string().contains("--input"));
    }
}
