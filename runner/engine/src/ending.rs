//! When a job of several ranks is over: all have exited, one has failed, or none can go on.
//!
//! Every part hears of every exit, and the home decides. It finds a deadlock by surveys: if two in
//! a row find every part at rest with the same counts, and every packet that was sent has been
//! delivered, then nothing happened between them, and so nothing ever will.

use crate::Outcome;
use rove_abi::Rank;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// After a rank fails, how long the others have to print what they know, or to fail too.
const FAILURE_GRACE: Duration = Duration::from_secs(1);
/// Lines of a deadlock report.
pub const NAMED_WAITS: usize = 24;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Exit {
    pub rank: Rank,
    pub code: u8,
    /// It has called `MPI_Finalize`, so no other rank still needs it.
    pub finalized: bool,
}

/// A trap, before its frames have been looked up.
pub struct Crash {
    /// What has happened, and to which rank and thread.
    pub headline: String,
    pub addressing: rove_rewrite::Addressing,
    /// The calls on the machine's stack, from the innermost, and then those that were held.
    pub running: Vec<rove_backend::Frame>,
    pub held: Vec<rove_rewrite::Site>,
}

/// One part's answer to a survey.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// No thread is running, ready, or waiting for a time.
    pub at_rest: bool,
    pub sent: u64,
    pub delivered: u64,
    /// By rank, what it waits for.
    pub waits: Vec<(Rank, String)>,
}

/// Which ranks of the job have exited, and how.
pub struct Exits {
    /// By rank.
    codes: Vec<Option<u8>>,
    first_failure: Option<Instant>,
}

impl Exits {
    pub fn new(codes: Vec<Option<u8>>) -> Self {
        Self {
            codes,
            first_failure: None,
        }
    }

    pub fn code_of(&self, rank: Rank) -> Option<u8> {
        self.codes[rank.index()]
    }

    pub fn record(&mut self, exit: Exit) {
        if let Some(entry) = self.codes.get_mut(exit.rank.index()) {
            entry.get_or_insert(exit.code);
        }
        if exit.code != 0 && !exit.finalized {
            self.first_failure.get_or_insert_with(Instant::now);
        }
    }

    fn lowest_failure(&self) -> Option<(usize, u8)> {
        let codes = self.codes.iter().enumerate();
        codes
            .filter_map(|(rank, code)| Some((rank, (*code)?)))
            .find(|&(_, code)| code != 0)
    }

    /// The job's outcome, if exits alone settle it.
    pub fn outcome(&self) -> Option<Outcome> {
        let doomed = self
            .first_failure
            .is_some_and(|since| since.elapsed() > FAILURE_GRACE);
        let code = self.lowest_failure().map_or(0, |(_, code)| code);
        (doomed || self.codes.iter().all(Option::is_some)).then_some(Outcome::Exited(code))
    }

    /// For the user, if a rank's failure has ended others.
    pub fn describe_failure(&self) -> Option<String> {
        let (rank, code) = self
            .lowest_failure()
            .filter(|_| self.codes.contains(&None))?;
        Some(format!(
            "rank {rank} exited with code {code}, so the other ranks were stopped"
        ))
    }

    pub fn outcome_of_deadlock(&self, reports: Vec<Report>) -> Outcome {
        if let Some((_, code)) = self.lowest_failure() {
            return Outcome::Exited(code);
        }
        let mut lines: Vec<(Rank, String)> = reports.into_iter().flat_map(|r| r.waits).collect();
        let exited = (0..).zip(&self.codes).filter(|(_, exit)| exit.is_some());
        lines.sort();
        let has_more = lines.len() > NAMED_WAITS;
        lines.truncate(NAMED_WAITS);
        lines.extend(
            exited
                .take(NAMED_WAITS)
                .map(|(rank, _)| (Rank(rank), "has exited".into())),
        );
        let mut text = String::from("deadlock: every thread is waiting, with no time-out");
        for (rank, line) in lines {
            text += &format!("\n    rank {rank} {line}");
        }
        if has_more {
            text += "\n    and more ranks wait";
        }
        Outcome::Trapped(text)
    }
}

#[derive(Default)]
pub struct DeadlockDetector {
    /// Away from the home: the link and the wave of a survey that this part has yet to answer.
    pub unanswered: Option<(usize, u64)>,
    wave: u64,
    /// The answers to the survey that is out, and to the last if they were all at rest.
    answers: Vec<Option<Report>>,
    earlier: Vec<Report>,
}

/// What the home does after it has reported on itself.
pub enum Verdict {
    Wait,
    Survey { wave: u64 },
    Deadlock(Vec<Report>),
}

impl DeadlockDetector {
    pub fn answer(&mut self, link: usize, wave: u64, report: Report) {
        if let Some(answer) = self.answers.get_mut(link).filter(|_| wave == self.wave) {
            *answer = Some(report);
        }
    }

    /// Takes the survey one step on, with the home's own report and its number of links.
    pub fn survey(&mut self, own: Report, links: usize) -> Verdict {
        if self.answers.contains(&None) {
            return Verdict::Wait;
        }
        let mut reports: Vec<Report> = self.answers.drain(..).flatten().collect();
        reports.push(own);
        if !reports.iter().all(|report| report.at_rest) {
            self.earlier.clear();
            return Verdict::Wait;
        }
        let (sent, delivered) = reports.iter().fold((0, 0), |sum, report| {
            (sum.0 + report.sent, sum.1 + report.delivered)
        });
        if reports.len() > links && sent == delivered && reports == self.earlier {
            return Verdict::Deadlock(reports);
        }
        (self.earlier, self.answers) = (reports, vec![None; links]);
        self.wave += 1;
        Verdict::Survey { wave: self.wave }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_rest(sent: u64, delivered: u64) -> Report {
        Report {
            at_rest: true,
            sent,
            delivered,
            waits: Vec::new(),
        }
    }

    /// After how many of the other part's answers the home declares a deadlock.
    fn deadlocked_after(answers: &[Report]) -> Option<usize> {
        let mut detector = DeadlockDetector::default();
        (0..=answers.len()).find(|&heard| match detector.survey(at_rest(5, 3), 1) {
            Verdict::Survey { wave } => {
                answers
                    .get(heard)
                    .inspect(|&answer| detector.answer(0, wave, answer.clone()));
                false
            }
            Verdict::Wait => false,
            Verdict::Deadlock(_) => true,
        })
    }

    #[test]
    fn a_deadlock_takes_two_equal_surveys_with_nothing_in_flight() {
        assert_eq!(deadlocked_after(&[at_rest(3, 5), at_rest(3, 5)]), Some(2));
        assert_eq!(
            deadlocked_after(&[at_rest(3, 4), at_rest(3, 4), at_rest(3, 4)]),
            None
        );
        assert_eq!(
            deadlocked_after(&[at_rest(3, 4), at_rest(3, 5), at_rest(3, 5)]),
            Some(3)
        );
        let busy = Report {
            at_rest: false,
            ..at_rest(3, 5)
        };
        assert_eq!(deadlocked_after(&[busy.clone(), busy.clone(), busy]), None);
    }
}
