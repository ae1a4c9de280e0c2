mod bounds;
mod collectives;
mod matching;
mod simulation;
mod stored;
