//! What each of the guest's imports does, in one attempt. `rove_abi::mpi` describes their arguments.

mod collectives;
mod membership;
mod messages;
mod objects;
mod one_sided;
mod requests;

pub use collectives::*;
pub use membership::*;
pub use messages::*;
pub use objects::*;
pub use one_sided::*;
pub use requests::*;
