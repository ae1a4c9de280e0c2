//! Decides what a pool submits and cancels. It does no I/O.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff};

use super::batch::{Reservation, State};
use crate::limits::{LONGEST_BACKOFF, RETRIES, SUBMISSIONS_AT_ONCE, UNWANTED_PERIODS};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub submit: usize,
    pub cancel: Vec<u64>,
}

#[derive(Default)]
pub struct Planner {
    /// Periods in a row in which more agents were queued than wanted.
    surplus_periods: u32,
}

impl Planner {
    /// `wanted` is besides the agents that are connected.
    pub fn plan(
        &mut self,
        wanted: usize,
        most: usize,
        reservations: &[Reservation],
        is_connected: impl Fn(u64) -> bool,
    ) -> Plan {
        let ids = |has_state: fn(&State) -> bool| -> Vec<u64> {
            let found = reservations.iter().filter(|it| has_state(&it.state));
            found.map(|it| it.id).collect()
        };
        let running = ids(|state| *state == State::Running);
        let mut queued = ids(|state| matches!(state, State::Queued(_)));
        let starting = running.iter().filter(|&&id| !is_connected(id)).count();
        let to_queue = (wanted.saturating_sub(starting)).min(most.saturating_sub(running.len()));

        self.surplus_periods = match queued.len() > to_queue {
            true => self.surplus_periods + 1,
            false => 0,
        };
        let submit = to_queue
            .saturating_sub(queued.len())
            .min(SUBMISSIONS_AT_ONCE);
        // The oldest have the best places in the queue.
        queued.sort_unstable();
        let cancel = match self.surplus_periods >= UNWANTED_PERIODS {
            true => queued.split_off(to_queue),
            false => Vec::new(),
        };
        Plan { submit, cancel }
    }
}

/// How long to submit nothing after each failure in a row. Jitter can double each pause.
pub fn pauses(period: Duration) -> ExponentialBackoff {
    let pauses = RETRIES.with_min_delay(period.saturating_mul(2));
    pauses.with_max_delay(LONGEST_BACKOFF / 2).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `q` is queued, `s` starting, `c` connected, `e` ended and `f` failed. Ids count from 0.
    fn plan(planner: &mut Planner, wanted: usize, most: usize, agents: &str) -> Plan {
        let reservation = |(letter, id)| Reservation {
            id,
            state: match letter {
                'q' => State::Queued("Priority".into()),
                'e' => State::Ended,
                'f' => State::Failed("FAILED".into()),
                _ => State::Running,
            },
        };
        let mut reservations: Vec<_> = agents.chars().zip(0..).map(reservation).collect();
        reservations.reverse();
        let is_connected = |id| agents.as_bytes()[id as usize] == b'c';
        planner.plan(wanted, most, &reservations, is_connected)
    }

    #[test]
    fn it_submits_what_is_wanted_and_not_yet_on_its_way() {
        for (wanted, most, agents, submit) in [
            (0, 4, "", 0),
            (3, 4, "", 3),
            (3, 4, "qs", 1),
            (1, 4, "cc", 1),
            (9, 4, "csq", 1),
            (1, 1, "c", 0),
            (1, 1, "ef", 1),
            (1, 1, "ccc", 0),
            (500, 500, "", SUBMISSIONS_AT_ONCE),
        ] {
            let planned = plan(&mut Planner::default(), wanted, most, agents);
            assert_eq!(
                (planned.submit, planned.cancel),
                (submit, vec![]),
                "{agents}"
            );
        }
    }

    #[test]
    fn it_cancels_the_newest_once_they_have_been_unwanted_for_a_while() {
        let mut planner = Planner::default();
        for wanted in [1, 1, 3, 1, 1] {
            assert_eq!(plan(&mut planner, wanted, 4, "cqqq"), Plan::default());
        }
        assert_eq!(plan(&mut planner, 1, 4, "cqqq").cancel, [2, 3]);
        assert_eq!(plan(&mut planner, 5, 2, "cqq").cancel, [2], "past the most");
    }

    #[test]
    fn pauses_double_up_to_their_limit() {
        let least = [20, 40, 80, 160, 320, 450, 450];
        let pauses: Vec<Duration> = pauses(Duration::from_secs(10)).take(7).collect();
        assert_eq!(pauses.len(), least.len());
        for (pause, least) in pauses.iter().zip(least) {
            assert!((least..=2 * least).contains(&pause.as_secs()), "{pauses:?}");
        }
    }
}
