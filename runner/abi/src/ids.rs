//! The numbers by which a job knows its ranks and threads.

use crate::{Scalar, Type, Unknown, Width};
use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        scalar!($name: i32::TYPE, |bits, _| Ok(Self(bits as u32)), |id| id.0.into());
    )*};
}

ids! {
    /// One of a job's processes: its rank in the whole job, whatever a communicator calls it.
    Rank;
    /// One of a rank's threads.
    ThreadId;
}
