//! One-sided accesses: put, get, accumulate and the atomics.
//!
//! The origin cuts an access into pieces that list the target's bytes, so the target needs no
//! datatype. The target applies each under its lock, which makes it atomic, and answers. The call
//! returns once every piece has left, which keeps a thread's accesses in order and bounds them.

use crate::abi::{self, Class, Handle, Kind};
use crate::call::Wanted;
use crate::cells::Cells;
use crate::combine::{self, Op};
use crate::datatype::{self, Buffer, TypeId};
use crate::limits::{self, MESSAGE_COST};
use crate::packet::{Packet, Piece};
use crate::request::{Owner, Request, RequestId, Status, Work};
use crate::session::Session;
use crate::{Call, Event, GuestPtr, Rank, Step, Thread};
use serde::{Deserialize, Serialize};

/// Follows the predefined operations. Its operands are the new value and the expected one.
const COMPARE_AND_SWAP: Handle = Kind::Op.handle(0xff);

/// The flags of a `struct access`.
const FETCHES: u32 = 1;
const IS_ATOMIC: u32 = 2;
const HAS_REQUEST: u32 = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub target: Rank,
    context: u64,
    op: Handle,
    element: TypeId,
    origin: Option<Buffer>,
    result: Option<Buffer>,
    /// In the target's memory.
    place: Buffer,
    bytes: u32,
    issued: u32,
    answered: u32,
    error: Class,
    /// Whose it is once every piece has left.
    heir: Owner,
}

impl Session<'_> {
    fn read_access(&self, arguments: GuestPtr) -> Result<(Access, Handle), Class> {
        let words: [u32; 15] = self.memory.load(arguments)?;
        let [comm, target, op, flags, window_base, window_size, ..] = words;
        let communicator = self.state.communicators.get(comm)?;
        let datatypes = &self.state.datatypes;
        let side = |at: usize| {
            datatypes.buffer(self.memory, words[at], words[at + 1] as i32, words[at + 2])
        };
        let origin = (op != Op::Keep.handle()).then(|| side(6)).transpose()?;
        let result = (flags & FETCHES != 0).then(|| side(9)).transpose()?;
        let (place, reach) = datatypes.describe(words[12], words[13] as i32, words[14])?;

        let offset = i64::from(place.address.wrapping_sub(window_base));
        let is_inside = offset + reach.start >= 0 && offset + reach.end <= window_size.into();
        Class::RMA_RANGE.unless(place.bytes == 0 || is_inside)?;
        let bytes = match origin {
            Some(origin) if op != COMPARE_AND_SWAP => origin.bytes,
            _ => place.bytes,
        };
        let room = result.map_or(u32::MAX, |result| result.bytes);
        Class::TRUNCATE.unless(bytes <= place.bytes.min(room))?;

        let mut element = datatype::BYTE;
        if flags & IS_ATOMIC != 0 && bytes > 0 {
            element = datatypes.element(&place).ok_or(Class::TYPE)?;
            let mut others = origin.iter().chain(&result);
            Class::TYPE.unless(others.all(|other| datatypes.element(other) == Some(element)))?;
        }
        if op == COMPARE_AND_SWAP {
            let is_one_pair = bytes <= 8 && origin.is_some_and(|origin| origin.bytes == 2 * bytes);
            Class::TYPE.unless(is_one_pair && combine::is_integral(element))?;
        } else {
            let op = Op::from_handle(op)?;
            let applies = matches!(op, Op::Replace | Op::Keep) || bytes == 0;
            Class::OP.unless(applies || combine::kernel(op, element).is_some())?;
        }
        let access = Access {
            target: communicator.peer(target as i32)?,
            context: communicator.context,
            op,
            element,
            origin,
            result,
            place,
            bytes,
            issued: 0,
            answered: 0,
            error: Class::SUCCESS,
            heir: if flags & HAS_REQUEST != 0 {
                Owner::Program
            } else {
                Owner::Nobody
            },
        };
        Ok((access, comm))
    }

    fn begin_access(
        &mut self,
        arguments: GuestPtr,
        thread: &mut Thread,
    ) -> Result<RequestId, Class> {
        let (access, comm) = self.read_access(arguments)?;
        self.check_room_for_request()?;
        self.window(access.context)?.unfinished += 1;
        let mut request = Request::new(Owner::Call, comm);
        for buffer in [access.origin, access.result, Some(access.place)]
            .iter()
            .flatten()
        {
            request.hold(buffer);
        }
        let (target, bytes) = (access.target, access.bytes);
        thread.event = Some(Event::Accessed { target, bytes });
        request.work = Work::Access(Box::new(access));
        Ok(self.add_request(request))
    }

    /// Sends the next piece. Returns the request's heir if that was the last.
    fn issue_piece(&mut self, request: RequestId) -> Result<Option<Owner>, Class> {
        let state = &mut *self.state;
        let Some(Work::Access(access)) = state.requests.get_mut(request).map(|r| &mut r.work)
        else {
            return Err(Class::INTERN);
        };
        let most = match access.place.run {
            Some(_) => limits::DENSE_ACCESS_BYTES,
            None => limits::SPARSE_ACCESS_BYTES,
        };
        let most = most - most % datatype::element_size(access.element);
        let offset = access.issued;
        let length = access.bytes.saturating_sub(offset).min(most);
        access.issued += length;

        let mut runs: Vec<[u32; 2]> = Vec::new();
        state
            .datatypes
            .walk(&access.place, offset, length, |address, size| {
                match runs.last_mut() {
                    Some([start, so_far]) if start.wrapping_add(*so_far) == address => {
                        *so_far += size
                    }
                    _ => runs.push([address, size]),
                }
            });
        let mut payload: Vec<u8> = runs
            .iter()
            .flatten()
            .flat_map(|word| word.to_le_bytes())
            .collect();
        if let Some(origin) = &access.origin {
            let operands = if access.op == COMPARE_AND_SWAP {
                2 * length
            } else {
                length
            };
            payload.extend_from_slice(&state.datatypes.packed(
                self.memory,
                origin,
                offset,
                operands,
            ));
        }
        let piece = Piece {
            context: access.context,
            request,
            offset,
            length,
            runs: runs.len() as u32,
            op: access.op,
            element: access.element,
            fetch: access.result.is_some(),
        };
        let (target, heir) = (access.target, access.heir);
        let is_last = access.issued >= access.bytes;
        state.flow.access_bytes += length + MESSAGE_COST;
        self.effort
            .spend(length.saturating_mul(combine::cost(piece.element)));
        self.post(target, Packet::Access { piece }, &payload);
        Ok(is_last.then_some(heir))
    }

    /// Returns the bytes that were there, if they are needed.
    fn apply(&mut self, piece: &Piece, payload: &[u8]) -> Result<Vec<u8>, Class> {
        let (runs, operands) =
            (payload.split_at_checked(piece.runs as usize * 8)).ok_or(Class::INTERN)?;
        let memory = self.memory;
        let window = self.window(piece.context)?;
        let places = (runs.as_chunks::<8>().0.iter()).map(|run| {
            let run = u64::from_le_bytes(*run);
            let (address, length) = (run as u32, (run >> 32) as u32);
            let cells = memory.range(address, length);
            cells
                .filter(|_| window.exposes(address, length))
                .ok_or(Class::RMA_RANGE)
        });
        let places = places.collect::<Result<Vec<Cells>, Class>>()?;
        let length = places.iter().map(|place| place.len()).sum::<usize>();
        let is_bounded = piece.length <= limits::DENSE_ACCESS_BYTES;
        Class::INTERN.unless(is_bounded && length == piece.length as usize)?;

        let store = |mut bytes: &[u8]| {
            for place in &places {
                place.write(bytes);
                bytes = bytes.get(place.len()..).unwrap_or_default();
            }
        };
        let mut old = Vec::new();
        if piece.fetch || piece.op != Op::Replace.handle() {
            old.reserve(length);
            places
                .iter()
                .for_each(|place| old.extend_from_slice(place.bytes()));
        }
        if piece.op == COMPARE_AND_SWAP {
            let (new, expected) = operands.split_at(operands.len() / 2);
            if old == expected {
                store(new);
            }
            return Ok(old);
        }
        match Op::from_handle(piece.op)? {
            Op::Keep => {}
            Op::Replace => store(operands),
            _ if length == 0 => {}
            op => {
                let kernel = combine::kernel(op, piece.element).ok_or(Class::OP)?;
                let mut new = operands.to_vec();
                kernel(Cells::from(&mut old[..]), Cells::from(&mut new[..]));
                store(&new);
            }
        }
        Ok(old)
    }

    pub fn on_access(&mut self, from: Rank, piece: Piece, payload: &[u8]) {
        let (fetched, error) = match self.apply(&piece, payload) {
            Ok(old) if piece.fetch => (old, Class::SUCCESS),
            applied => (Vec::new(), applied.err().unwrap_or_default()),
        };
        let Piece {
            request,
            offset,
            length,
            ..
        } = piece;
        self.post(
            from,
            Packet::Answer {
                request,
                offset,
                length,
                error,
            },
            &fetched,
        );
    }

    pub fn on_answer(
        &mut self,
        request: RequestId,
        offset: u32,
        length: u32,
        error: Class,
        fetched: &[u8],
    ) {
        let state = &mut *self.state;
        let access = match state
            .requests
            .get_mut(request)
            .map(|request| &mut request.work)
        {
            Some(Work::Access(access)) => access,
            Some(Work::Locking { .. }) => return self.complete(request, Status::with_error(error)),
            _ => return,
        };
        if let Some(result) = &access.result {
            state.datatypes.unpack(self.memory, result, offset, fetched);
        }
        let in_flight = &mut state.flow.access_bytes;
        *in_flight = in_flight
            .saturating_sub(length)
            .saturating_sub(MESSAGE_COST);
        self.changed = true;
        access.error.record(error);
        access.answered = access.answered.saturating_add(length);
        if access.answered >= access.bytes {
            let error = access.error;
            if let Some(window) = state.windows.get_mut(&access.context) {
                window.unfinished = window.unfinished.saturating_sub(1);
                if access.heir == Owner::Nobody {
                    window.error.record(error);
                }
            }
            self.complete(request, Status::with_error(error));
        }
    }
}

impl Call<'_> {
    /// Starts the access that a `struct access` describes. Returns its request, if it has one.
    pub fn access(&mut self, arguments: GuestPtr) -> Step<Handle> {
        self.attempt(true, |session, thread| {
            session.progress();
            let id = match thread.request.take() {
                Some(id) => id,
                None => session.begin_access(arguments, thread)?,
            };
            while session.state.flow.access_bytes < limits::ACCESS_WINDOW
                && !session.effort.is_spent()
            {
                if let Some(heir) = session.issue_piece(id)? {
                    session.set_owner(id, heir);
                    let is_kept = heir == Owner::Program;
                    return Ok(Ok(if is_kept {
                        Kind::Request.handle(id)
                    } else {
                        abi::NULL
                    }));
                }
            }
            thread.request = Some(id);
            Ok(Err(Wanted::Answers))
        })
    }
}
