# The parts of a thread's life that C cannot express.
	.globaltype __stack_pointer, i64
	.globaltype __tls_base, i64
	.functype __wasm_init_tls (i64) -> ()
	.functype __rove_run_thread (i64) -> ()

# Gives another thread's thread-local data its first values. The linker's function also makes that data
# the caller's own, which is undone.
	.globl __rove_initialize_tls
__rove_initialize_tls:
	.functype __rove_initialize_tls (i64) -> ()
	global.get __tls_base
	local.get 0
	call __wasm_init_tls
	global.set __tls_base
	end_function

# The host starts each new thread here, with its number and its `struct thread`.
	.globl wasi_thread_start
	.export_name wasi_thread_start, wasi_thread_start
	.no_dead_strip wasi_thread_start
wasi_thread_start:
	.functype wasi_thread_start (i32, i64) -> ()
	local.get 1
	i64.load 0
	global.set __stack_pointer
	local.get 1
	i64.load 8
	global.set __tls_base
	local.get 1
	call __rove_run_thread
	end_function
