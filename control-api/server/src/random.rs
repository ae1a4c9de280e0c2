//! Names and secrets that nobody can guess.

use anyhow::{Result, anyhow};

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut random = [0; N];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(random)
}

pub fn random_name() -> Result<String> {
    Ok(hex::encode(random_bytes::<16>()?))
}
