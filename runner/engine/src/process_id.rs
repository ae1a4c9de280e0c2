//! What `getpid` gives a rank. Programs seed generators and name scratch files with it.

/// The largest prime that keeps every id below 2^22, which is Linux's bound.
const IDS: u64 = 4_194_301;
/// It divides [`IDS`] nearly in the golden ratio, so any run of jobs is spread evenly over the ids.
const JOB_STRIDE: u64 = 1_602_141;
/// 0 names no process, and 1 is the parent.
const FIRST: u64 = 2;

/// A job's ranks have consecutive ids, which differ in the low bits that seeds tend to keep. Jobs
/// whose numbers differ by less than a million ÷ their ranks share none.
///
/// A program may ask again after a restore, so this must never change.
pub fn of(job_number: u64, rank: rove_abi::Rank) -> u32 {
    (FIRST + (job_number % IDS * JOB_STRIDE + u64::from(rank.0)) % IDS) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_ranks_of_neighbouring_jobs_have_different_ids() {
        for (first, ranks) in [(0, 1), (7, 12), (1 << 40, 4096), (u64::MAX - 999_999, 64)] {
            let mut is_taken = vec![false; 1 << 22];
            for job in first..first + 1_000_000 / u64::from(ranks) {
                for id in (0..ranks).map(|rank| of(job, rove_abi::Rank(rank))) {
                    assert!(id > 1 && !std::mem::replace(&mut is_taken[id as usize], true));
                }
            }
        }
    }
}
