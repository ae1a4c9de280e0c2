//! Sums of a constant and of multiples of locals. They wrap at 32 bits.

use wasmparser::Operator;

/// A longer sum counts as unknown.
const MOST_TERMS: usize = 4;

/// Locals with their factors, in rising order.
pub type Terms = Vec<(u32, i32)>;

#[derive(Clone, Default)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i32,
}

impl Linear {
    pub fn of_constant(constant: i32) -> Linear {
        let terms = Vec::new();
        Linear { terms, constant }
    }

    pub fn of_local(local: u32) -> Linear {
        let terms = vec![(local, 1)];
        Linear { terms, constant: 0 }
    }

    /// The result of an instruction with these operands, if it is such a sum too.
    pub fn after(operator: &Operator, left: &Linear, right: &Linear) -> Option<Linear> {
        let multiple = |factor, of| Linear::default().plus(factor, of);
        let sum = match operator {
            Operator::I32Add => left.plus(1, right),
            Operator::I32Sub => left.plus(-1, right),
            Operator::I32Mul if left.terms.is_empty() => multiple(left.constant, right),
            Operator::I32Mul if right.terms.is_empty() => multiple(right.constant, left),
            Operator::I32Shl if right.terms.is_empty() => {
                multiple(1_i32.wrapping_shl(right.constant as u32), left)
            }
            _ => return None,
        };
        (sum.terms.len() <= MOST_TERMS).then_some(sum)
    }

    /// `self + factor * other`.
    fn plus(&self, factor: i32, other: &Linear) -> Linear {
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
        Linear { terms, constant }
    }
}
