//! Turns live state into its saved form and back, field by field.

use crate::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex};
use crossbeam_utils::{CachePadded, atomic::AtomicCell};
use rove_abi::{Address, ThreadId};
use std::sync::atomic::Ordering::Relaxed;

/// Live state that is saved as an `S`. No call may be running, and nothing is checked here.
pub trait Mirror<S> {
    fn to_saved(&self) -> S;
    fn from_saved(saved: S) -> Self;
}

/// Mirrors a struct in the saved one of its name. `plain` fields are cloned, and `fresh` ones are not
/// saved. It does not compile unless every field of both is named.
macro_rules! mirror {
    ($name:ident: $($live:ident),* $(; plain $($plain:ident),*)? $(; fresh $($fresh:ident),*)?) => {
        mirror!([] $name, crate::saved::$name,
            |it| crate::saved::$name { $($live: it.$live.to_saved(),)* $($($plain: it.$plain.clone(),)*)? },
            |saved| Self {
                $($live: Mirror::from_saved(saved.$live),)*
                $($($plain: saved.$plain,)*)?
                $($($fresh: Default::default(),)*)?
            });
    };
    ([$($generics:tt)*] $live:ty, $saved:ty, |$it:ident| $save:expr, |$from:ident| $restore:expr) => {
        const _: () = {
            use crate::mirror::Mirror;

            impl<$($generics)*> Mirror<$saved> for $live {
                fn to_saved(&self) -> $saved {
                    let $it = self;
                    $save
                }

                fn from_saved($from: $saved) -> Self {
                    $restore
                }
            }
        };
    };
}

mirror!([] AtomicBool, bool, |it| it.load(Relaxed), |saved| Self::new(saved));
mirror!([] AtomicU32, u32, |it| it.load(Relaxed), |saved| Self::new(saved));
mirror!([] AtomicU64, u64, |it| it.load(Relaxed), |saved| Self::new(saved));
mirror!([] AtomicU32, ThreadId, |it| ThreadId(it.load(Relaxed)), |saved| Self::new(saved.0));
mirror!([] AtomicU64, Address, |it| Address(it.load(Relaxed)), |saved| Self::new(saved.0));
mirror!([T: Copy] AtomicCell<T>, T, |it| it.load(), |saved| Self::new(saved));
mirror!([T: Clone] Mutex<T>, T, |it| it.lock().clone(), |saved| Self::new(saved));
mirror!([S, T: Mirror<S>] Box<T>, S, |it| T::to_saved(it), |saved| Self::new(T::from_saved(saved)));
mirror!([S, T: Mirror<S>] CachePadded<T>, S, |it| T::to_saved(it), |saved| Self::new(T::from_saved(saved)));
mirror!([S, T: Mirror<S>, const N: usize] [T; N], [S; N],
    |it| it.each_ref().map(T::to_saved), |saved| saved.map(T::from_saved));
mirror!([S, T: Mirror<S>] boxcar::Vec<T>, Vec<S>,
    |it| (0..it.count()).map(|index| it[index].to_saved()).collect(),
    |saved| saved.into_iter().map(T::from_saved).collect());
