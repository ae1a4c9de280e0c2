//! Reads and writes what a call's arguments point to. A pointer that is null, or outside the
//! memory, is `MPI_ERR_ARG`.

use rove_abi::mpi::{Class, Status};
use rove_abi::{Ptr, Value};
use rove_memory::Memory;

#[inline(always)]
pub fn read<T: Value>(memory: Memory, at: Ptr<T>) -> Result<T, Class> {
    Class::ARG.unless(!at.is_null())?;
    memory.read(at).map_err(|_| Class::ARG)
}

#[inline(always)]
pub fn write<T: Value>(memory: Memory, at: Ptr<T>, value: T) -> Result<(), Class> {
    Class::ARG.unless(!at.is_null())?;
    memory.write(at, value).map_err(|_| Class::ARG)
}

/// The items of an array, which may be at null if it is empty. `T` has no invalid values.
#[inline(always)]
pub fn array<T: Value>(
    memory: Memory,
    first: Ptr<T>,
    count: u32,
) -> Result<impl Iterator<Item = T>, Class> {
    Class::ARG.unless(!first.is_null() || count == 0)?;
    let array = memory
        .array(first, count as usize)
        .map_err(|_| Class::ARG)?;
    Ok(array.iter().map_while(Result::ok))
}

#[inline]
pub fn item<T: Value>(memory: Memory, first: Ptr<T>, index: u32) -> Result<T, Class> {
    Class::ARG.unless(!first.is_null())?;
    read(memory, first.at(index as usize, memory.width()))
}

/// A call that gives one status returns its error, and leaves `MPI_ERROR` to the program.
#[inline(always)]
pub fn give_status(memory: Memory, at: Ptr<Status>, status: Status) -> Result<(), Class> {
    let error = read(memory, at.field(Status::error, memory.width()))?;
    write(memory, at, Status { error, ..status })
}
