//! Sums of a constant and of multiples of locals. They wrap as their type does.

use wasmparser::Operator;

/// A longer sum counts as unknown.
const MOST_TERMS: usize = 4;

/// Locals with their factors, in rising order.
pub type Terms = Vec<(u32, i64)>;

#[derive(Clone, Default)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i64,
    /// Whether the value is an `i64` of which the sum gives only the low half.
    pub is_partial: bool,
}

impl Linear {
    pub fn of_constant(constant: i64) -> Linear {
        Linear {
            constant,
            ..Linear::default()
        }
    }

    pub fn of_local(local: u32) -> Linear {
        Linear {
            terms: vec![(local, 1)],
            ..Linear::default()
        }
    }

    /// The result of an instruction with these two topmost operands, if it is such a sum too.
    pub fn after(operator: &Operator, left: Option<&Linear>, right: &Linear) -> Option<Linear> {
        use Operator::*;
        let multiple = |factor, of| Linear::default().plus(factor, of);
        let mut sum = match (operator, left) {
            (I32WrapI64, _) => return Some(right.clone().low_half()),
            (I64ExtendI32S | I64ExtendI32U, _) => {
                return Some(Linear {
                    is_partial: true,
                    ..right.clone()
                });
            }
            (I32Add | I64Add, Some(left)) => left.plus(1, right),
            (I32Sub | I64Sub, Some(left)) => left.plus(-1, right),
            (I32Mul | I64Mul, Some(left)) if left.terms.is_empty() => {
                multiple(left.constant, right)
            }
            (I32Mul | I64Mul, Some(left)) if right.terms.is_empty() => {
                multiple(right.constant, left)
            }
            (I32Shl, Some(left)) if right.terms.is_empty() => {
                multiple(1 << (right.constant & 31), left)
            }
            (I64Shl, Some(left)) if right.terms.is_empty() => {
                multiple(1 << (right.constant & 63), left)
            }
            _ => return None,
        };
        sum.is_partial = left?.is_partial || right.is_partial;
        if matches!(operator, I32Add | I32Sub | I32Mul | I32Shl) {
            sum = sum.low_half();
        }
        (sum.terms.len() <= MOST_TERMS).then_some(sum)
    }

    /// As an `i32`.
    pub fn low_half(mut self) -> Linear {
        for (_, factor) in &mut self.terms {
            *factor = (*factor as i32).into();
        }
        self.terms.retain(|it| it.1 != 0);
        Linear {
            terms: self.terms,
            ..Linear::of_constant((self.constant as i32).into())
        }
    }

    /// `self + factor * other`.
    fn plus(&self, factor: i64, other: &Linear) -> Linear {
        let mut terms = self.terms.clone();
        for &(local, own) in &other.terms {
            let more = own.wrapping_mul(factor);
            match terms.binary_search_by_key(&local, |it| it.0) {
                Ok(index) => terms[index].1 = terms[index].1.wrapping_add(more),
                Err(index) => terms.insert(index, (local, more)),
            }
        }
        terms.retain(|it| it.1 != 0);
        let constant = (self.constant).wrapping_add(other.constant.wrapping_mul(factor));
        Linear {
            terms,
            ..Linear::of_constant(constant)
        }
    }
}
