//! What ranks tell each other. Packets in flight are part of a checkpoint, so a kind's number and
//! fields never change. Addresses and lengths are as wide as the guest's pointers.
//!
//! Only what a rank's own calls send needs to stay in order. What it sends in answer to a packet
//! may overtake, which happens when a restore replays what was in flight.

use crate::limits::HEADER_BYTES;
use crate::saved::{RequestId, TypeId};
use rove_abi::mpi::{Class, Handle};
use rove_abi::{Address, Rank, Value, Width};
use rove_memory::Source;
use serde::{Deserialize, Serialize};

pub struct Header {
    bytes: [u8; HEADER_BYTES],
    length: usize,
}

impl Header {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

pub trait Field: Sized {
    fn put(self, header: &mut Header, width: Width);
    fn take(bytes: &mut Source, width: Width) -> Option<Self>;
}

/// These are written as they would lie in the guest's memory.
macro_rules! scalar_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            #[inline]
            fn put(self, header: &mut Header, width: Width) {
                self.encode(&mut header.bytes[header.length..], width);
                header.length += Self::size(width);
            }

            #[inline]
            fn take(bytes: &mut Source, width: Width) -> Option<Self> {
                let (mut copy, size) = ([0; 8], Self::size(width));
                bytes.slice(0, size)?.copy_to(&mut copy);
                *bytes = bytes.split_at(size).1;
                Self::decode(&copy, width).ok()
            }
        }
    )*};
}
scalar_fields!(u8, u32, i32, u64, usize, Address, Rank, Class, Handle);

impl Field for bool {
    fn put(self, header: &mut Header, width: Width) {
        u8::from(self).put(header, width);
    }

    fn take(bytes: &mut Source, width: Width) -> Option<Self> {
        u8::take(bytes, width).map(|byte| byte != 0)
    }
}

/// Defines structs that are written as their own fields, in order.
macro_rules! compound_fields {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$inner:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$inner])* pub $field: $type,)*
        }

        impl Field for $name {
            fn put(self, header: &mut Header, width: Width) {
                $(self.$field.put(header, width);)*
            }

            fn take(bytes: &mut Source, width: Width) -> Option<Self> {
                Some(Self { $($field: Field::take(bytes, width)?),* })
            }
        }
    )*};
}

compound_fields! {
    /// What a message is matched by, with its sender.
    struct Envelope {
        context: u64,
        /// The sender's rank in the communicator, for the status.
        source: u32,
        tag: i32,
    }

    /// A message that stays with its sender until it is pulled.
    struct Offer {
        envelope: Envelope,
        send: RequestId,
        length: usize,
    }

    /// Asks for part of an offered message.
    struct Pull {
        send: RequestId,
        receive: RequestId,
        offset: usize,
        length: usize,
        /// How much of the message the receiver takes in all.
        total: usize,
        /// Where this part goes, if that is one run of bytes; else null.
        address: Address,
    }

    /// Part of a one-sided access. The payload is the target's `runs`, each an address and a
    /// 32-bit length, and then the operands.
    struct Piece {
        context: u64,
        request: RequestId,
        offset: usize,
        length: usize,
        runs: u32,
        op: Handle,
        /// The predefined datatype that `op` works on.
        element: TypeId,
        fetch: bool,
    }

    /// To a piece, with the fetched bytes, and to `Lock` and `Unlock`.
    struct Answer {
        request: RequestId,
        offset: usize,
        length: usize,
        error: Class,
    }
}

/// A kind has named fields, or one struct whose fields it takes as its own.
macro_rules! packets {
    ($(
        $(#[$doc:meta])*
        $code:literal => $kind:ident $({ $($field:ident: $type:ty),* })? $(($only:ident: $whole:ty))?,
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Packet {
            $($(#[$doc])* $kind $({ $($field: $type),* })? $(($whole))?,)*
        }

        impl Packet {
            pub fn encode(self, from: Rank, width: Width) -> Header {
                let mut header = Header { bytes: [0; HEADER_BYTES], length: 0 };
                from.put(&mut header, width);
                match self {
                    $(Self::$kind $({ $($field),* })? $(($only))? => {
                        u8::put($code, &mut header, width);
                        $($($field.put(&mut header, width);)*)?
                        $($only.put(&mut header, width);)?
                    })*
                }
                header
            }

            /// The sender, the packet and its payload.
            pub fn decode(mut bytes: Source, width: Width) -> Option<(Rank, Self, Source)> {
                let from = Rank::take(&mut bytes, width)?;
                let packet = match u8::take(&mut bytes, width)? {
                    $($code => Self::$kind
                        $({ $($field: Field::take(&mut bytes, width)?),* })?
                        $((<$whole>::take(&mut bytes, width)?))?,)*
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
    2 => Credit { amount: usize },
    3 => Offer(offer: Offer),
    4 => Pull { pull: Pull },
    5 => Data { receive: RequestId, offset: usize },
    /// Stands for `Data` that the sender has written to the pull's address itself.
    6 => Landed { receive: RequestId, length: usize },
    /// Takes an offer back, unless it has been matched.
    7 => Withdraw { context: u64, send: RequestId },
    8 => Withdrawn { send: RequestId },
    9 => Access { piece: Piece },
    10 => Answer(answer: Answer),
    11 => Lock { context: u64, request: RequestId, exclusive: bool },
    12 => Unlock { context: u64, request: RequestId },
    /// From a joining rank to rank 0, which may have finalized already.
    #[serde(rename = "Knock")]
    13 => Join {},
    #[serde(rename = "Verdict")]
    14 => Admission { admitted: bool },
    15 => Committed {},
    /// A rank's note to itself that `peer` has mail which it should see to.
    #[serde(rename = "Errand")]
    16 => FollowUp { peer: Rank },
    /// Makes a rank on another host read its mail.
    #[serde(rename = "Nudge")]
    17 => ReadMail {},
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
                | Self::Answer(_)
                | Admission { .. }
                | Committed {}
                | FollowUp { .. }
        )
    }
}
