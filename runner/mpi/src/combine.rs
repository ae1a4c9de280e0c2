//! The predefined operations, on packed elements.

use crate::datatype::Element;
use rove_abi::mpi::Op::{self, *};
use rove_abi::mpi::Predefined;
use rove_memory::Span;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

/// Sets each element of the second to that of the first combined with it.
pub type Kernel = fn(Span, Span);

/// A number as the guest stores it.
trait Number: Copy + PartialOrd {
    fn load(bytes: &[u8]) -> Self;
    fn store(self, bytes: &mut [u8]);
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($($type:ty),* => $plus:path, $minus:path, $times:path) => {$(
        impl Number for $type {
            #[inline(always)]
            fn load(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|at| bytes[at]))
            }

            #[inline(always)]
            fn store(self, bytes: &mut [u8]) {
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
            }

            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            fn minus(self, other: Self) -> Self {
                $minus(self, other)
            }

            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )*};
}
numbers!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128 => Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul);
numbers!(f32, f64 => std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);

/// The guest's `long double` is IEEE binary128, which no host has in hardware.
impl Number for Quad {
    fn load(bytes: &[u8]) -> Self {
        Self::from_bits(u128::load(bytes))
    }

    fn store(self, bytes: &mut [u8]) {
        self.to_bits().store(bytes);
    }

    fn plus(self, other: Self) -> Self {
        (self + other).value
    }

    fn minus(self, other: Self) -> Self {
        (self - other).value
    }

    fn times(self, other: Self) -> Self {
        (self * other).value
    }
}

#[inline(always)]
fn each<T: Number, const N: usize>(from: Span, into: Span, combine: impl Fn(T, T) -> T) {
    into.update::<N>(from, |left, mut right| {
        combine(T::load(&left), T::load(&right)).store(&mut right);
        right
    });
}

fn real<T: Number, const N: usize>(op: Op) -> Option<Kernel> {
    Some(match op {
        Max => |from, into| each::<T, N>(from, into, |a, b| if a > b { a } else { b }),
        Min => |from, into| each::<T, N>(from, into, |a, b| if a < b { a } else { b }),
        Sum => |from, into| each::<T, N>(from, into, T::plus),
        Product => |from, into| each::<T, N>(from, into, T::times),
        _ => return None,
    })
}

fn bitwise(op: Op) -> Option<Kernel> {
    Some(match op {
        BitAnd => |from, into| each::<u8, 1>(from, into, |a, b| a & b),
        BitOr => |from, into| each::<u8, 1>(from, into, |a, b| a | b),
        BitXor => |from, into| each::<u8, 1>(from, into, |a, b| a ^ b),
        _ => return None,
    })
}

fn logical<const N: usize>(op: Op) -> Option<Kernel> {
    #[inline(always)]
    fn truths<const N: usize>(from: Span, into: Span, combine: impl Fn(bool, bool) -> bool) {
        into.update::<N>(from, |left, right| {
            let truth = combine(left != [0; N], right != [0; N]);
            std::array::from_fn(|at| u8::from(at == 0 && truth))
        });
    }
    Some(match op {
        And => |from, into| truths::<N>(from, into, |a, b| a & b),
        Or => |from, into| truths::<N>(from, into, |a, b| a | b),
        Xor => |from, into| truths::<N>(from, into, |a, b| a ^ b),
        _ => return None,
    })
}

fn integer<T: Number, const N: usize>(op: Op) -> Option<Kernel> {
    real::<T, N>(op)
        .or_else(|| bitwise(op))
        .or_else(|| logical::<N>(op))
}

/// `N` is the size of a part, and `PAIR` of both.
fn complex<T: Number, const N: usize, const PAIR: usize>(op: Op) -> Option<Kernel> {
    match op {
        Sum => real::<T, N>(op),
        Product => Some(|from, into| {
            into.update::<PAIR>(from, |left, mut right| {
                let [a, b, c, d] = [&left[..], &left[N..], &right, &right[N..]].map(T::load);
                a.times(c).minus(b.times(d)).store(&mut right);
                a.times(d).plus(b.times(c)).store(&mut right[N..]);
                right
            });
        }),
        _ => None,
    }
}

/// `PAIR` is the size of a value and its index `I`. Of equal values, the lower index wins.
fn located<T: Number, I: Number, const PAIR: usize>(op: Op) -> Option<Kernel> {
    #[inline(always)]
    fn best<T: Number, I: Number, const PAIR: usize>(
        from: Span,
        into: Span,
        beats: impl Fn(T, T) -> bool,
    ) {
        into.update::<PAIR>(from, |left, right| {
            let (a, b) = (T::load(&left), T::load(&right));
            let at = PAIR - size_of::<I>();
            let is_earlier = I::load(&left[at..]) < I::load(&right[at..]);
            if beats(a, b) || (a == b && is_earlier) {
                left
            } else {
                right
            }
        });
    }
    Some(match op {
        MaxLocation => |from, into| best::<T, I, PAIR>(from, into, |a, b| a > b),
        MinLocation => |from, into| best::<T, I, PAIR>(from, into, |a, b| a < b),
        _ => return None,
    })
}

/// `None` if the standard does not define the operation on this predefined datatype.
pub fn kernel(op: Op, element: Element) -> Option<Kernel> {
    use Predefined::*;
    match element.name {
        Int8 => integer::<i8, 1>(op),
        Int16 => integer::<i16, 2>(op),
        Int32 => integer::<i32, 4>(op),
        Int64 => integer::<i64, 8>(op),
        Integer16 => integer::<i128, 16>(op),
        Uint8 => integer::<u8, 1>(op),
        Uint16 => integer::<u16, 2>(op),
        Uint32 => integer::<u32, 4>(op),
        Uint64 => integer::<u64, 8>(op),
        Float => real::<f32, 4>(op),
        Double => real::<f64, 8>(op),
        LongDouble => real::<Quad, 16>(op),
        FloatComplex => complex::<f32, 4, 8>(op),
        DoubleComplex => complex::<f64, 8, 16>(op),
        LongDoubleComplex => complex::<Quad, 16, 32>(op),
        Bool => logical::<1>(op),
        Logical2 => logical::<2>(op),
        Logical4 => logical::<4>(op),
        Logical8 => logical::<8>(op),
        Byte => bitwise(op),
        ShortInt => located::<i16, i32, 6>(op),
        IntInt => located::<i32, i32, 8>(op),
        LongInt => located::<i64, i32, 12>(op),
        FloatInt => located::<f32, i32, 8>(op),
        DoubleInt => located::<f64, i32, 12>(op),
        LongDoubleInt => located::<Quad, i32, 20>(op),
        TwoReals => located::<f32, f32, 8>(op),
        TwoDoublePrecisions => located::<f64, f64, 16>(op),
        _ => None,
    }
}

/// Whether `MPI_Compare_and_swap` takes it.
pub fn is_integral(element: Element) -> bool {
    kernel(BitAnd, element).or(kernel(And, element)).is_some()
}

/// Roughly how much longer combining a byte takes than copying it.
#[inline]
pub fn cost(element: Element) -> usize {
    match element.name {
        Predefined::LongDouble | Predefined::LongDoubleComplex | Predefined::LongDoubleInt => 16,
        _ => 1,
    }
}
