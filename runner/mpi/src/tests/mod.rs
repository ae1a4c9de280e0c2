mod bounds;
mod collectives;
mod damage;
mod matching;
mod simulation;
mod stored;
