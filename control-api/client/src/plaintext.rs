//! An `http://` address of another machine may be a mistake, or older than the server's TLS. The
//! server's refusal would come after the token had crossed the network, so it is first asked without.

use std::sync::atomic::{AtomicBool, Ordering};

use rove_protocol::{Code, rest};

use crate::{ANSWER_TIMEOUT, Client, Error};

#[derive(Default)]
pub struct Guard {
    /// The server has asked for a token over plain http, and has been reachable since.
    is_confirmed: AtomicBool,
}

impl Client {
    /// Succeeds if the token may be sent.
    pub(crate) async fn check_plaintext(&self) -> Result<(), Error> {
        let guard = self.plaintext.as_ref();
        let Some(guard) = guard.filter(|guard| !guard.is_confirmed.load(Ordering::Relaxed)) else {
            return Ok(());
        };
        let question = self.http.get(format!("{}{}/me", self.url, rest::PREFIX));
        match self.send_unchecked(question.timeout(ANSWER_TIMEOUT)).await {
            Err(error) if error.code() == Some(Code::Unauthorized) => {
                guard.is_confirmed.store(true, Ordering::Relaxed);
                Ok(())
            }
            Err(error) => Err(error),
            Ok(_) => Err(self.foreign("it asks for no token")),
        }
    }

    /// The server may come back with TLS.
    pub(crate) fn doubt_plaintext(&self) {
        if let Some(guard) = &self.plaintext {
            guard.is_confirmed.store(false, Ordering::Relaxed);
        }
    }
}
