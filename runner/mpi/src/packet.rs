//! What ranks tell each other. Packets in flight are part of a checkpoint, so a kind's number and
//! fields never change.
//!
//! Only what a rank's own calls send needs to stay in order. What it sends in answer to a packet
//! may overtake, which happens when a restore replays what was in flight.

use crate::abi::Class;
use crate::limits::HEADER_BYTES;
use crate::request::RequestId;
use crate::{GuestPtr, Rank};
use serde::{Deserialize, Serialize};

/// What a message is matched by, with its sender.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub context: u64,
    /// The sender's rank in the communicator, for the status.
    pub source: u32,
    pub tag: i32,
}

pub struct Header {
    bytes: [u8; HEADER_BYTES],
    length: usize,
}

impl Header {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

trait Field: Sized {
    fn put(self, header: &mut Header);
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! integer_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn put(self, header: &mut Header) {
                header.bytes[header.length..][..size_of::<Self>()]
                    .copy_from_slice(&self.to_le_bytes());
                header.length += size_of::<Self>();
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (field, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*field))
            }
        }
    )*};
}
integer_fields!(u8, u32, i32, u64);

impl Field for bool {
    fn put(self, header: &mut Header) {
        u8::from(self).put(header);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).map(|byte| byte != 0)
    }
}

impl Field for Class {
    fn put(self, header: &mut Header) {
        self.0.put(header);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u32::take(bytes).map(Self)
    }
}

/// Makes a struct a field, as its own fields in order.
macro_rules! compound_field {
    ($type:ident { $($field:ident),* }) => {
        impl Field for $type {
            fn put(self, header: &mut Header) {
                $(self.$field.put(header);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Field::take(bytes)?),* })
            }
        }
    };
}

/// Asks for part of an offered message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub send: RequestId,
    pub receive: RequestId,
    pub offset: u32,
    pub length: u32,
    /// How much of the message the receiver takes in all.
    pub total: u32,
    /// Where this part goes, if that is one run of bytes; else null.
    pub address: GuestPtr,
}

/// Part of a one-sided access. The payload is the target's `runs`, each an address and a length,
/// and then the operands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub context: u64,
    pub request: RequestId,
    pub offset: u32,
    pub length: u32,
    pub runs: u32,
    pub op: u32,
    /// The predefined datatype that `op` works on.
    pub element: u32,
    pub fetch: bool,
}

compound_field!(Envelope {
    context,
    source,
    tag
});
compound_field!(Pull {
    send,
    receive,
    offset,
    length,
    total,
    address
});
compound_field!(Piece {
    context,
    request,
    offset,
    length,
    runs,
    op,
    element,
    fetch
});

macro_rules! packets {
    ($($(#[$doc:meta])* $code:literal => $kind:ident { $($field:ident: $type:ty),* },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Packet {
            $($(#[$doc])* $kind { $($field: $type),* },)*
        }

        impl Packet {
            pub fn encode(self, from: Rank) -> Header {
                let mut header = Header { bytes: [0; HEADER_BYTES], length: 0 };
                from.put(&mut header);
                match self {
                    $(Self::$kind { $($field),* } => {
                        u8::put($code, &mut header);
                        $($field.put(&mut header);)*
                    })*
                }
                header
            }

            /// The sender, the packet and its payload.
            pub fn decode(mut bytes: &[u8]) -> Option<(Rank, Self, &[u8])> {
                let from = Rank::take(&mut bytes)?;
                let packet = match u8::take(&mut bytes)? {
                    $($code => Self::$kind { $($field: Field::take(&mut bytes)?),* },)*
                    _ => return None,
                };
                Some((from, packet, bytes))
            }
        }
    };
}

packets! {
    /// A whole message, paid for with credit.
    1 => Eager { envelope: Envelope },
    2 => Credit { amount: u32 },
    /// A message that stays with its sender until it is pulled.
    3 => Offer { envelope: Envelope, send: RequestId, length: u32 },
    4 => Pull { pull: Pull },
    5 => Data { receive: RequestId, offset: u32 },
    /// Stands for `Data` that the sender has written to the pull's address itself.
    6 => Landed { receive: RequestId, length: u32 },
    /// Takes an offer back, unless it has been matched.
    7 => Withdraw { context: u64, send: RequestId },
    8 => Withdrawn { send: RequestId },
    9 => Access { piece: Piece },
    /// To `Access`, with the fetched bytes, and to `Lock` and `Unlock`.
    10 => Answer { request: RequestId, offset: u32, length: u32, error: Class },
    11 => Lock { context: u64, request: RequestId, exclusive: bool },
    12 => Unlock { context: u64, request: RequestId },
    /// From a joining rank to rank 0, which may have finalized already.
    13 => Knock {},
    14 => Verdict { admitted: bool },
    15 => Committed {},
    /// A rank's note to itself that `peer` has mail which it should see to.
    16 => Errand { peer: Rank },
    /// Makes a rank on another host read its mail.
    17 => Nudge {},
}

impl Packet {
    /// Whether another rank may be waiting for its effect, even while the addressee computes.
    pub fn is_urgent(&self) -> bool {
        use Packet::*;
        !matches!(
            self,
            Eager { .. }
                | Credit { .. }
                | Withdrawn { .. }
                | Answer { .. }
                | Verdict { .. }
                | Committed {}
                | Errand { .. }
        )
    }
}
