//! Collectives. A call is checked and turned into a schedule at once. The schedule depends only
//! on the call's arguments, never on placement or timing, so results always have the same bits.

mod kept;
mod movement;
mod plan;
mod reduction;
mod schedule;
mod summary;

use rove_abi::mpi::{Class, CollectiveKind};

pub use kept::{KeptPlan, KeptPlans};
pub use plan::Plan;
pub use schedule::{Schedules, pass_step};
pub use summary::summarize;

/// Fills the plan with the steps of its collective.
pub fn make(plan: &mut Plan) -> Result<(), Class> {
    use CollectiveKind::*;
    match plan.arguments.kind {
        Barrier => movement::barrier(plan),
        Broadcast => movement::broadcast(plan),
        Gather => movement::gather(plan),
        Scatter => movement::scatter(plan),
        AllGather => movement::all_gather(plan),
        AllToAll => movement::all_to_all(plan),
        NeighbourGather | NeighbourExchange => movement::among_neighbours(plan),
        LocalCopy => movement::copy_locally(plan),
        Reduce => reduction::reduce(plan),
        AllReduce => reduction::all_reduce(plan),
        ReduceScatter => reduction::reduce_scatter(plan),
        Scan | ExclusiveScan => reduction::scan(plan),
        LocalReduce => reduction::reduce_locally(plan),
    }
}
