//! Checkpoints of jobs that span hosts, and of worlds that change their size.
//!
//! Each host saves a part: a manifest in which the other hosts' ranks are absent.

use rove_abi::mpi::Change;
use rove_settings::limits::MAX_RANKS;
use rove_settings::{BadSetting, check_count, refuse};

use crate::{Error, Manifest, Rank};

impl Rank {
    /// What other hosts know of a rank.
    pub fn without_blobs(&self) -> Rank {
        Rank {
            absent: true,
            exit: self.exit,
            output: self.output,
            busy: self.busy,
            probes: self.probes,
            threads: self.threads,
            summary: self.summary.clone(),
            ..Rank::default()
        }
    }
}

impl Manifest {
    /// Joins the parts of one checkpoint. A rank that had ended before the attempt may be in none of them.
    pub fn merge(mut parts: Vec<Manifest>) -> Result<Manifest, Error> {
        let invalid = |cause: String| Error::ManifestInvalid(cause);
        let home = parts
            .iter()
            .position(|part| part.ranks.first().is_some_and(|rank| !rank.absent));
        let mut whole =
            parts.swap_remove(home.ok_or_else(|| invalid("no part has rank 0".into()))?);
        for part in parts {
            if part.module_digest != whole.module_digest || part.ranks.len() != whole.ranks.len() {
                return Err(invalid("its parts are of different jobs".into()));
            }
            whole.running_time = whole.running_time.max(part.running_time);
            whole.settings.cores = whole.settings.cores.saturating_add(part.settings.cores);
            whole.change = whole.change.or(part.change);
            for (index, rank) in part
                .ranks
                .into_iter()
                .enumerate()
                .filter(|(_, rank)| !rank.absent)
            {
                if !std::mem::replace(&mut whole.ranks[index], rank).absent {
                    return Err(invalid(format!("two parts have rank {index}")));
                }
            }
        }
        for (index, rank) in whole.ranks.iter_mut().enumerate() {
            if std::mem::take(&mut rank.absent) && rank.exit.is_none() {
                return Err(invalid(format!("no part has rank {index}")));
            }
        }
        Ok(whole)
    }

    /// What the host of `ranks` needs. The files and the standard input go with rank 0.
    pub fn part(&self, ranks: &[u32]) -> Manifest {
        let mut entries: Vec<Rank> = self.ranks.iter().map(Rank::without_blobs).collect();
        for index in ranks
            .iter()
            .map(|&rank| rank as usize)
            .filter(|&rank| rank < self.ranks.len())
        {
            entries[index] = self.ranks[index].clone();
        }
        let mut part = Manifest {
            ranks: entries,
            ..self.clone()
        };
        if !ranks.contains(&0) {
            (part.stdin, part.files, part.open_files, part.inputs) = Default::default();
        }
        part
    }

    /// As [`Self::resize_world`], for the `--ranks` that a user may have given.
    pub fn ask_for_ranks(&mut self, ranks: Option<u32>, malleable: bool) -> Result<(), BadSetting> {
        let before = self.settings.ranks;
        match ranks.filter(|&ranks| ranks != before) {
            None => Ok(()),
            Some(ranks) if malleable => self.resize_world(ranks),
            Some(_) => refuse(
                "ranks",
                format!(
                    "--ranks cannot apply, since the program does not use Elastic MPI \
                     (MPI_Init_adapt): its number of ranks stays {before}, and --cores changes \
                     what they run on"
                ),
            ),
        }
    }

    /// Has the program change to `ranks` ranks at the first probe that no rank has yet made.
    pub fn resize_world(&mut self, ranks: u32) -> Result<(), BadSetting> {
        let refuse = |why| refuse("ranks", format!("the number of ranks cannot change: {why}"));
        let from = self.settings.ranks;
        let world = self.ranks.get(..from as usize).unwrap_or(&self.ranks);
        if let Some(Change { to, .. }) = self.change {
            return refuse(format!(
                "the program has not yet adapted to {to} ranks; wait until it has"
            ));
        }
        check_count("ranks", ranks, MAX_RANKS)?;
        if let Some(rank) = world.iter().position(|rank| rank.exit.is_some()) {
            return refuse(format!(
                "rank {rank} has ended, so the job is about to end too"
            ));
        }
        if ranks == from {
            return Ok(());
        }
        let at_probe = world.iter().map(|rank| rank.probes).max().unwrap_or(0) + 1;
        self.change = Some(Change {
            from,
            to: ranks,
            at_probe,
        });
        self.settings.ranks = ranks;
        self.ranks
            .resize(self.ranks.len().max(ranks as usize), Rank::default());
        // A joining rank carries on the output of the one that last had its number.
        for joining in self
            .ranks
            .iter_mut()
            .take(ranks as usize)
            .skip(from as usize)
        {
            *joining = Rank {
                output: joining.output,
                summary: std::mem::take(&mut joining.summary),
                ..Rank::default()
            };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Blob;
    use rove_settings::Settings;

    fn whole(ranks: u32) -> Manifest {
        let blob = |length| Blob {
            length,
            chunks: Vec::new(),
        };
        let rank = |index| Rank {
            memory: blob(index + 1),
            probes: 7 - index,
            output: [index, 0],
            ..Rank::default()
        };
        Manifest {
            settings: Settings {
                ranks,
                ..Settings::default()
            },
            stdin: Some(blob(9)),
            ranks: (0..ranks.into()).map(rank).collect(),
            ..Manifest::default()
        }
    }

    #[test]
    fn parts_merge_into_the_whole_only_if_each_rank_is_in_one() {
        let whole = whole(4);
        let (home, other) = (whole.part(&[2, 0]), whole.part(&[1, 3]));
        assert_eq!((&other.stdin, other.ranks[2].memory.length), (&None, 0));
        assert_eq!(
            Manifest::merge(vec![other.clone(), home.clone()]).unwrap(),
            whole
        );
        for (parts, cause) in [
            (vec![home.clone()], "no part has rank 1"),
            (vec![other.clone()], "no part has rank 0"),
            (vec![home, other, whole.part(&[3])], "two parts have rank 3"),
        ] {
            assert!(
                Manifest::merge(parts)
                    .unwrap_err()
                    .to_string()
                    .contains(cause)
            );
        }
    }

    #[test]
    fn a_world_shrinks_and_grows_again_one_change_at_a_time() {
        let mut job = whole(3);
        job.resize_world(2).unwrap();
        assert_eq!(
            job.change,
            Some(Change {
                from: 3,
                to: 2,
                at_probe: 8
            })
        );
        assert!(
            job.resize_world(4)
                .unwrap_err()
                .to_string()
                .contains("not yet adapted")
        );

        (job.change, job.ranks[2].exit) = (None, Some(0));
        assert_eq!(
            Manifest::merge(vec![job.part(&[0, 1])]).unwrap().ranks[2].exit,
            Some(0)
        );
        job.resize_world(4).unwrap();
        assert_eq!(
            job.ranks[2..],
            [
                Rank {
                    output: [2, 0],
                    ..Rank::default()
                },
                Rank::default()
            ]
        );

        (job.change, job.ranks[1].exit) = (None, Some(0));
        assert!(
            job.resize_world(1)
                .unwrap_err()
                .to_string()
                .contains("rank 1 has ended")
        );
    }
}
