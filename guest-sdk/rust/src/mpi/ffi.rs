//! The C functions and constants of Rove's `mpi.h`.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{c_char, c_void};

pub use crate::abi::*;

pub type Handle = i32;
pub type In = *const c_void;
pub type Out = *mut c_void;
pub type UserFunction = unsafe extern "C" fn(Out, Out, *mut i32, *mut Handle);

/// Every kind of handle has the same null.
pub const NULL: Handle = REQUEST_NULL;
pub const IN_PLACE: In = std::ptr::without_provenance(usize::MAX);

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[cfg(target_os = "wasi")]
        unsafe extern "C" {
            $(pub fn $name($($parameter: $type),*) -> i32;)*
        }
        $(
            #[cfg(not(target_os = "wasi"))]
            pub unsafe fn $name($(_: $type),*) -> i32 {
                unreachable!("MPI cannot be started in a native build")
            }
        )*
    };
}

functions! {
    MPI_Init_thread(argc: Out, argv: Out, required: i32, provided: *mut i32);
    MPI_Finalize();
    MPI_Abort(comm: Handle, code: i32);
    MPI_Error_class(code: i32, class: *mut i32);
    MPI_Error_string(code: i32, text: *mut c_char, length: *mut i32);

    MPI_Init_adapt(argc: Out, argv: Out, status: *mut i32);
    MPI_Probe_adapt(pending: *mut i32, status: *mut i32, info: *mut Handle);
    MPI_Comm_adapt_begin(intercomm: *mut Handle, new_world: *mut Handle,
        staying: *mut i32, leaving: *mut i32, joining: *mut i32);
    MPI_Comm_adapt_commit();

    MPI_Comm_rank(comm: Handle, rank: *mut i32);
    MPI_Comm_size(comm: Handle, size: *mut i32);
    MPI_Comm_set_errhandler(comm: Handle, handler: Handle);
    MPI_Comm_dup(comm: Handle, new: *mut Handle);
    MPI_Comm_split(comm: Handle, color: i32, key: i32, new: *mut Handle);
    MPI_Comm_free(comm: *mut Handle);

    MPI_Send(data: In, count: i32, kind: Handle, to: i32, tag: i32, comm: Handle);
    MPI_Ssend(data: In, count: i32, kind: Handle, to: i32, tag: i32, comm: Handle);
    MPI_Isend(data: In, count: i32, kind: Handle, to: i32, tag: i32, comm: Handle,
        request: *mut Handle);
    MPI_Recv(data: Out, count: i32, kind: Handle, from: i32, tag: i32, comm: Handle,
        status: *mut Status);
    MPI_Irecv(data: Out, count: i32, kind: Handle, from: i32, tag: i32, comm: Handle,
        request: *mut Handle);
    MPI_Sendrecv(sent: In, sent_count: i32, sent_kind: Handle, to: i32, sent_tag: i32,
        data: Out, count: i32, kind: Handle, from: i32, tag: i32, comm: Handle, status: *mut Status);
    MPI_Probe(from: i32, tag: i32, comm: Handle, status: *mut Status);
    MPI_Iprobe(from: i32, tag: i32, comm: Handle, found: *mut i32, status: *mut Status);
    MPI_Mprobe(from: i32, tag: i32, comm: Handle, message: *mut Handle, status: *mut Status);
    MPI_Mrecv(data: Out, count: i32, kind: Handle, message: *mut Handle, status: *mut Status);

    MPI_Wait(request: *mut Handle, status: *mut Status);
    MPI_Waitany(count: i32, requests: *mut Handle, index: *mut i32, status: *mut Status);
    MPI_Request_get_status(request: Handle, done: *mut i32, status: *mut Status);
    MPI_Cancel(request: *mut Handle);

    MPI_Barrier(comm: Handle);
    MPI_Ibarrier(comm: Handle, request: *mut Handle);
    MPI_Bcast(data: Out, count: i32, kind: Handle, root: i32, comm: Handle);
    MPI_Ibcast(data: Out, count: i32, kind: Handle, root: i32, comm: Handle, request: *mut Handle);
    MPI_Gather(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, count: i32, kind: Handle, root: i32, comm: Handle);
    MPI_Scatter(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, count: i32, kind: Handle, root: i32, comm: Handle);
    MPI_Allgather(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, count: i32, kind: Handle, comm: Handle);
    MPI_Alltoall(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, count: i32, kind: Handle, comm: Handle);
    MPI_Gatherv(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, counts: *const i32, starts: *const i32, kind: Handle, root: i32, comm: Handle);
    MPI_Scatterv(sent: In, counts: *const i32, starts: *const i32, sent_kind: Handle,
        data: Out, count: i32, kind: Handle, root: i32, comm: Handle);
    MPI_Allgatherv(sent: In, sent_count: i32, sent_kind: Handle,
        data: Out, counts: *const i32, starts: *const i32, kind: Handle, comm: Handle);
    MPI_Alltoallv(sent: In, sent_counts: *const i32, sent_starts: *const i32, sent_kind: Handle,
        data: Out, counts: *const i32, starts: *const i32, kind: Handle, comm: Handle);
    MPI_Reduce(sent: In, data: Out, count: i32, kind: Handle, op: Handle, root: i32, comm: Handle);
    MPI_Allreduce(sent: In, data: Out, count: i32, kind: Handle, op: Handle, comm: Handle);
    MPI_Iallreduce(sent: In, data: Out, count: i32, kind: Handle, op: Handle, comm: Handle,
        request: *mut Handle);
    MPI_Scan(sent: In, data: Out, count: i32, kind: Handle, op: Handle, comm: Handle);
    MPI_Exscan(sent: In, data: Out, count: i32, kind: Handle, op: Handle, comm: Handle);
    MPI_Reduce_scatter_block(sent: In, data: Out, count: i32, kind: Handle, op: Handle, comm: Handle);

    MPI_Op_create(function: UserFunction, commutes: i32, op: *mut Handle);
    MPI_Op_free(op: *mut Handle);
    MPI_Type_contiguous(count: i32, old: Handle, new: *mut Handle);
    MPI_Type_commit(kind: *mut Handle);
    MPI_Type_free(kind: *mut Handle);
}
