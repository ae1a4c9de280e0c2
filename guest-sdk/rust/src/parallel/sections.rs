//! Different pieces of work, side by side.

use super::parallel;

/// Runs a tuple of two to eight closures in parallel, and returns the tuple of their results.
///
/// ```
/// let mut values = [3.0, 1.0, 4.0, 1.5];
/// let (front, back) = values.split_at_mut(2);
/// let (sum, ()) = rove_guest::sections((|| front.iter().sum::<f64>(), || back.fill(0.0)));
/// assert_eq!((sum, values), (4.0, [3.0, 1.0, 0.0, 0.0]));
/// ```
///
/// On one core they run in turn, so none may wait for another. A section may hold loops and further
/// sections. For a number of pieces that is not known until run time, use [`parallel`] over a slice.
#[track_caller]
pub fn sections<S: Sections>(sections: S) -> S::Results {
    sections.run()
}

/// Tuples of two to eight closures, for [`sections`].
pub trait Sections {
    /// The tuple of what they return.
    type Results;
    #[doc(hidden)]
    #[track_caller]
    fn run(self) -> Self::Results;
}

macro_rules! tuples {
    ($($closure:ident $result:ident $index:tt),*) => {
        impl<$($closure: FnOnce() -> $result + Send, $result: Send),*> Sections for ($($closure,)*) {
            type Results = ($($result,)*);

            fn run(self) -> Self::Results {
                let mut closures = ($(Some(self.$index),)*);
                let mut results = ($(None::<$result>,)*);
                let pieces: &mut [&mut (dyn FnMut() + Send)] =
                    &mut [$(&mut || results.$index = closures.$index.take().map(|run| run())),*];
                parallel(pieces).named(std::any::type_name::<A>()).for_each(|piece| piece());
                ($(results.$index.expect("every section has run"),)*)
            }
        }
    };
}

tuples!(A RA 0, B RB 1);
tuples!(A RA 0, B RB 1, C RC 2);
tuples!(A RA 0, B RB 1, C RC 2, D RD 3);
tuples!(A RA 0, B RB 1, C RC 2, D RD 3, E RE 4);
tuples!(A RA 0, B RB 1, C RC 2, D RD 3, E RE 4, F RF 5);
tuples!(A RA 0, B RB 1, C RC 2, D RD 3, E RE 4, F RF 5, G RG 6);
tuples!(A RA 0, B RB 1, C RC 2, D RD 3, E RE 4, F RF 5, G RG 6, H RH 7);
