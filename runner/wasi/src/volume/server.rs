//! The home's end of connections. Whatever is not a well-formed request ends its connection.

use std::io;

use super::connections::Connection;
use super::home::Home;
use super::lost;
use super::protocol::{Message, Reply, Request, frame, receive};
use crate::outcome::Result;
use crate::saved::{Caller, Receipt};
use crate::{Outcome, limits};

pub(super) fn serve(home: &Home, stream: Box<dyn Connection>) -> io::Result<()> {
    let (stream, mut bytes) = (home.connections.add(stream)?, Vec::new());
    loop {
        let answer = match receive(&*stream, &mut bytes, limits::REQUEST_BYTES)? {
            Message::Request(caller, id, counts, request) => {
                let turn = home.block_until_turn(counts, request.sees());
                answer_once(home, caller, id, turn, &request)
            }
            Message::Listen => return pass_recalls(home, &*stream),
        };
        stream.send(&frame(&answer)?)?;
    }
}

/// [`super::session`] says why this is once, whatever checkpoints there are. A receipt is the
/// answer also if the request has not had its `turn`, since the thread would ask again with a new id.
fn answer_once(
    home: &Home,
    caller: Caller,
    id: u64,
    turn: Result<()>,
    request: &Request,
) -> Result<Reply> {
    loop {
        let serving = home.serving.read();
        home.connections.check().map_err(lost)?;
        let earlier = home.receipt(caller, id);
        let carry_out = || turn.clone().and_then(|()| home.answer(caller, request));
        let answer = earlier.map_or_else(carry_out, Ok);
        if let Ok(Reply::Effect(effect)) = answer {
            let request = id;
            (home.receipts.lock()).insert(caller, Receipt { request, effect });
        }
        drop(serving);
        match answer {
            Err(Outcome::Wait(recall)) => recall.wait(),
            Err(Outcome::Failed(cause)) => {
                return Err(Outcome::Failed(format!("on the host of rank 0: {cause}")));
            }
            answer => return answer,
        }
    }
}

fn pass_recalls(home: &Home, stream: &dyn Connection) -> io::Result<()> {
    // Before the host hears that it may borrow, so that it misses no recall.
    let recalls = home.loans.lock().add_borrower();
    home.connections.check()?;
    stream.send(&frame(&())?)?;
    for recall in recalls {
        let confirmed = (frame(&recall.inode).and_then(|bytes| stream.send(&bytes)))
            .and_then(|()| receive::<u64>(stream, &mut Vec::new(), limits::REQUEST_BYTES));
        match confirmed {
            Ok(inode) if inode == recall.inode => {}
            Ok(_) => home.disconnect("a host confirmed another recall"),
            Err(cause) => home.disconnect(cause),
        }
    }
    Ok(())
}
