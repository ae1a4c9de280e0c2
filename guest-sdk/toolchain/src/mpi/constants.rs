//! Fortran's named constants, from those of `mpi.h`.

const HEADER: &str = include_str!("../../../c/include/mpi.h");

#[derive(Clone, Copy)]
pub struct Constant {
    pub name: &'static str,
    /// The kind of handle that it is, as in `Comm`.
    pub handle: Option<&'static str>,
    pub value: i32,
}

/// All that are integers or handles.
pub fn constants() -> Vec<Constant> {
    let mut all: Vec<Constant> = Vec::new();
    for (name, value) in definitions() {
        let same = || all.iter().find(|it| it.name == value).copied();
        let constant = literal(name, value).or_else(same);
        all.extend(constant.map(|it| Constant { name, ..it }));
    }
    for constant in &mut all {
        (constant.name, constant.value) = match (constant.name, constant.value) {
            ("MPI_F_STATUS_SIZE", size) => ("MPI_STATUS_SIZE", size),
            ("MPI_F_SOURCE", index) => ("MPI_SOURCE", index + 1),
            ("MPI_F_TAG", index) => ("MPI_TAG", index + 1),
            ("MPI_F_ERROR", index) => ("MPI_ERROR", index + 1),
            // C's lengths count the null character, except those of info objects.
            (name, length) if name.starts_with("MPI_MAX_") && !name.contains("_INFO_") => {
                (name, length - 1)
            }
            same => same,
        };
    }
    let kinds = [
        ("MPI_INTEGER_KIND", 4),
        ("MPI_ADDRESS_KIND", 8),
        ("MPI_OFFSET_KIND", 8),
        ("MPI_COUNT_KIND", 8),
    ];
    all.extend(kinds.map(|(name, value)| Constant {
        name,
        handle: None,
        value,
    }));
    all
}

fn definitions() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = HEADER.lines().filter_map(|it| it.strip_prefix("#define "));
    (lines.filter_map(|line| line.split_once(' '))).filter(|(name, _)| name.starts_with("MPI_"))
}

/// Reads `12`, `(-1)` and `((MPI_Comm)0x01000000)`.
fn literal(name: &'static str, text: &'static str) -> Option<Constant> {
    let text = text.trim_matches(['(', ')']);
    let (handle, number) = match text.split_once(')') {
        Some((cast, number)) => (Some(cast.strip_prefix("MPI_")?), number),
        None => (None, text),
    };
    let value = match number.strip_prefix("0x") {
        Some(digits) => i32::from_str_radix(digits, 16),
        None => number.parse(),
    };
    let is_pointer = handle.is_some_and(|cast| cast.ends_with('*'));
    let value = value.ok().filter(|_| !is_pointer)?;
    Some(Constant {
        name,
        handle,
        value,
    })
}

#[cfg(test)]
mod tests {
    use super::super::description::HANDLES;

    #[test]
    fn fortran_has_every_constant_of_the_header_that_is_not_an_address() {
        let constants = super::constants();
        for (name, value) in super::definitions() {
            let is_address = value.contains('*') || name.contains("_FN");
            let is_renamed = name.starts_with("MPI_F_");
            let is_there = constants.iter().any(|it| it.name == name);
            assert_eq!(is_there, !is_address && !is_renamed, "{name}");
        }
        let mut handles = constants.iter().filter_map(|it| it.handle);
        assert!(handles.all(|it| HANDLES.contains(&it)));
    }
}
