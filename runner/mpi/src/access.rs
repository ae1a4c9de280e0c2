//! One-sided accesses: put, get, accumulate and the atomics.
//!
//! The origin cuts an access into pieces that list the target's bytes, so the target needs no
//! datatype. The target applies each under its lock, which makes it atomic, and answers. The call
//! returns once every piece has left, which keeps a thread's accesses in order and bounds them.

use crate::combine;
use crate::context::Context;
use crate::datatype::{Buffers, Datatypes, Element};
use crate::limits::{self, MESSAGE_COST};
use crate::packet::{Answer, Field, Packet, Piece};
use crate::request::Requests;
use crate::saved::{Access, Buffer, Communicator, Owner, RequestId, Work};
use crate::window::Windows;
use rove_abi::mpi::{self as abi, AccessFlags, Class, Handle, Items, Op, Predefined, Status};
use rove_abi::{Address, Rank};
use rove_memory::{Source, Span};
use rove_saved::{Invalid, ensure};

/// The largest item that `MPI_Compare_and_swap` takes.
const SWAPPED_BYTES: usize = 16;

impl Access {
    pub fn new(arguments: &abi::Access, comm: &Communicator, cx: &Context) -> Result<Self, Class> {
        let (op, flags, place) = (arguments.op, arguments.flags, arguments.place);
        let (datatypes, fetches) = (&*cx.datatypes, flags.contains(AccessFlags::FETCHES));
        let own = |it: Items| cx.buffers().check(it.address, it.count.into(), it.datatype);
        let origin = (op != Op::Keep.handle())
            .then(|| own(arguments.origin))
            .transpose()?;
        let result = fetches.then(|| own(arguments.result)).transpose()?;
        let (place, reach) =
            datatypes.describe(place.address, place.count.into(), place.datatype)?;

        let base = arguments.window_base.0.wrapping_neg() as i64;
        let offset = i128::from(place.address.offset(base, datatypes.width()).0);
        let [start, end] = [reach.start, reach.end].map(|it| offset + i128::from(it));
        let is_inside = start >= 0 && end <= arguments.window_size as i128;
        Class::RMA_RANGE.unless(place.bytes == 0 || is_inside)?;
        let bytes = match origin {
            Some(origin) if op != Handle::COMPARE_AND_SWAP => origin.bytes,
            _ => place.bytes,
        };
        Class::TRUNCATE
            .unless(bytes <= place.bytes && result.is_none_or(|it| bytes <= it.bytes))?;

        let mut id = Predefined::Byte.index();
        if flags.contains(AccessFlags::IS_ATOMIC) && bytes > 0 {
            id = datatypes.element_id(&place).ok_or(Class::TYPE)?;
            let mut others = origin.iter().chain(&result);
            Class::TYPE.unless(others.all(|other| datatypes.element_id(other) == Some(id)))?;
        }
        let element = datatypes.element(id).ok_or(Class::TYPE)?;
        if op == Handle::COMPARE_AND_SWAP {
            let is_pair = bytes <= SWAPPED_BYTES && origin.is_some_and(|it| it.bytes == 2 * bytes);
            Class::TYPE.unless(is_pair && combine::is_integral(element))?;
        } else {
            let op = Op::from_handle(op)?;
            let applies = matches!(op, Op::Replace | Op::Keep) || bytes == 0;
            Class::OP.unless(applies || combine::kernel(op, element).is_some())?;
        }
        Ok(Self {
            target: comm.peer(arguments.target)?,
            context: comm.context,
            op,
            element: id,
            origin,
            result,
            place,
            bytes,
            issued: 0,
            answered: 0,
            error: Class::SUCCESS,
            next_owner: match flags.contains(AccessFlags::HAS_REQUEST) {
                true => Owner::Program,
                false => Owner::Nobody,
            },
        })
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.origin.iter().chain(&self.result).chain([&self.place])
    }

    /// The next piece and its payload.
    fn take_piece(
        &mut self,
        request: RequestId,
        element: Element,
        buffers: Buffers,
    ) -> (Piece, Vec<u8>) {
        let most = match self.place.run {
            Some(_) => limits::DENSE_ACCESS_BYTES,
            None => limits::SPARSE_ACCESS_BYTES,
        };
        let offset = self.issued;
        let length = (self.bytes - offset).min(most - most % element.size);
        self.issued += length;

        let mut runs: Vec<(Address, u64)> = Vec::new();
        buffers.walk(&self.place, offset, length, |address, size| {
            match runs.last_mut() {
                Some((start, so_far)) if *start + *so_far == address => *so_far += size as u64,
                _ => runs.push((address, size as u64)),
            }
        });
        let mut payload = Vec::new();
        for &(address, size) in &runs {
            payload.extend_from_slice(&address.0.to_le_bytes()[..buffers.width().bytes()]);
            payload.extend_from_slice(&(size as u32).to_le_bytes());
        }
        if let Some(origin) = &self.origin {
            let operands = length * (1 + usize::from(self.op == Handle::COMPARE_AND_SWAP));
            (buffers.packed(origin, offset, operands, &mut Vec::new())).append_to(&mut payload);
        }
        let piece = Piece {
            context: self.context,
            request,
            offset,
            length,
            runs: runs.len() as u32,
            op: self.op,
            element: self.element,
            fetch: self.result.is_some(),
        };
        (piece, payload)
    }
}

/// The origin's side of all of a rank's accesses.
#[derive(Default)]
pub struct Accesses {
    unanswered_bytes: usize,
}

impl Accesses {
    pub fn save(&self) -> usize {
        self.unanswered_bytes
    }

    pub fn restore(
        unanswered_bytes: usize,
        requests: &Requests,
        datatypes: &Datatypes,
    ) -> Result<Self, Invalid> {
        let mut most = 0usize;
        for (_, request) in requests.iter() {
            if let Work::Access(it) = &request.work {
                let fits = [it.answered, it.issued, it.bytes, it.place.bytes].is_sorted()
                    && (it.op != Handle::COMPARE_AND_SWAP || it.bytes <= SWAPPED_BYTES)
                    && datatypes.element(it.element).is_some()
                    && matches!(it.next_owner, Owner::Program | Owner::Nobody);
                ensure(fits, "a one-sided access is at an impossible point")?;
                let most_pieces = 2 * it.issued / limits::SPARSE_ACCESS_BYTES + 1;
                most = most.saturating_add(it.issued - it.answered + most_pieces * MESSAGE_COST);
            }
        }
        ensure(unanswered_bytes <= most, "it awaits answers to no access")?;
        Ok(Self { unanswered_bytes })
    }

    /// Sends as many pieces as it may. Returns the request's next owner once the last has left.
    pub fn issue(&mut self, cx: &mut Context, id: RequestId) -> Result<Option<Owner>, Class> {
        while self.unanswered_bytes < limits::ACCESS_WINDOW && !cx.endpoint.is_spent() {
            let Some(Work::Access(access)) = cx.requests.work(id) else {
                return Err(Class::INTERN);
            };
            let element = cx.datatypes.element(access.element).ok_or(Class::INTERN)?;
            let buffers = Buffers::new(cx.datatypes, cx.memory);
            let (piece, payload) = access.take_piece(id, element, buffers);
            self.unanswered_bytes += piece.length + MESSAGE_COST;
            cx.endpoint.spend(piece.length * combine::cost(element));
            (cx.endpoint).post(access.target, Packet::Access { piece }, payload[..].into());
            if access.issued == access.bytes {
                return Ok(Some(access.next_owner));
            }
        }
        Ok(None)
    }

    pub fn on_answer(
        &mut self,
        cx: &mut Context,
        windows: &mut Windows,
        answer: Answer,
        fetched: Source,
    ) {
        let access = match cx.requests.work(answer.request) {
            Some(Work::Access(access)) => access,
            Some(Work::Locking { .. }) => {
                return cx.complete(answer.request, Status::with_error(answer.error));
            }
            _ => return,
        };
        if let Some(result) = &access.result {
            Buffers::new(cx.datatypes, cx.memory).unpack(result, answer.offset, fetched);
        }
        let cost = answer.length.saturating_add(MESSAGE_COST);
        self.unanswered_bytes = self.unanswered_bytes.saturating_sub(cost);
        cx.endpoint.note_change();
        access.error.record(answer.error);
        access.answered = access.answered.saturating_add(answer.length);
        if access.answered >= access.bytes {
            let error = access.error;
            let unseen = (access.next_owner == Owner::Nobody).then_some(error);
            windows.end_access(access.context, unseen.unwrap_or_default());
            cx.complete(answer.request, Status::with_error(error));
        }
    }
}

/// The target's side, which keeps nothing.
pub fn on_piece(cx: &mut Context, windows: &Windows, from: Rank, piece: Piece, payload: Source) {
    let (fetched, error) = match apply(cx, windows, &piece, payload) {
        Ok(old) if piece.fetch => (old, Class::SUCCESS),
        applied => (Vec::new(), applied.err().unwrap_or_default()),
    };
    let answer = Answer {
        request: piece.request,
        offset: piece.offset,
        length: piece.length,
        error,
    };
    cx.endpoint
        .post(from, Packet::Answer(answer), fetched[..].into());
}

/// Returns the bytes that were there, if they are needed.
fn apply(
    cx: &Context,
    windows: &Windows,
    piece: &Piece,
    mut payload: Source,
) -> Result<Vec<u8>, Class> {
    let (window, width) = (windows.get(piece.context)?, cx.memory.width());
    let places = (0..piece.runs).map(|_| {
        let address = Address::take(&mut payload, width).ok_or(Class::INTERN)?;
        let length = u32::take(&mut payload, width).ok_or(Class::INTERN)? as usize;
        Class::RMA_RANGE.unless(window.exposes(address, length))?;
        cx.memory.span(address, length).or(Err(Class::RMA_RANGE))
    });
    let (places, operands) = (places.collect::<Result<Vec<Span>, Class>>()?, payload);
    let length = places.iter().map(|place| place.len()).sum::<usize>();
    Class::INTERN.unless(length <= limits::DENSE_ACCESS_BYTES && length == piece.length)?;

    let store = |mut bytes: Source| {
        for place in &places {
            bytes = bytes.split_at(place.copy_from(bytes)).1;
        }
    };
    let mut old = Vec::new();
    if piece.fetch || piece.op != Op::Replace.handle() {
        old.reserve(length);
        places.iter().for_each(|place| place.append_to(&mut old));
    }
    if piece.op == Handle::COMPARE_AND_SWAP {
        let (new, expected) = operands.split_at(operands.len() / 2);
        if old == expected.to_vec() {
            store(new);
        }
        return Ok(old);
    }
    match Op::from_handle(piece.op)? {
        Op::Keep => {}
        Op::Replace => store(operands),
        _ if length == 0 => {}
        op => {
            let element = cx.datatypes.element(piece.element).ok_or(Class::OP)?;
            let kernel = combine::kernel(op, element).ok_or(Class::OP)?;
            let mut new = operands.to_vec();
            kernel(old.as_mut_slice().into(), new.as_mut_slice().into());
            store(new[..].into());
        }
    }
    Ok(old)
}
