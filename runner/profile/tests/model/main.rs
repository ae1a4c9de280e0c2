//! The model against cases whose answers are known in closed form, on summaries that are made up.

mod baselines;
mod extrapolation;
mod messages;
mod odd_input;
mod reports;
mod summaries;
mod threads;
