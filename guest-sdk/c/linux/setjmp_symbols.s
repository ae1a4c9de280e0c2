# Compiled code never calls these: see setjmp.c. They are here for configure scripts, which link against
# a function to learn whether it exists.
	.functype __wasm_longjmp (i64, i32) -> ()

	.weak setjmp
setjmp:
	.functype setjmp (i64) -> (i32)
	unreachable
	end_function

	.weak _setjmp
_setjmp:
	.functype _setjmp (i64) -> (i32)
	unreachable
	end_function

	.weak sigsetjmp
sigsetjmp:
	.functype sigsetjmp (i64, i32) -> (i32)
	unreachable
	end_function

	.weak longjmp
longjmp:
	.functype longjmp (i64, i32) -> ()
	local.get 0
	local.get 1
	call __wasm_longjmp
	end_function
