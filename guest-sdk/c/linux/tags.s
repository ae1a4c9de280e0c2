# The exception tags of C++ and longjmp, which LLVM 22 leaves to the runtime.
	.weak __cpp_exception
	.tagtype __cpp_exception i64
__cpp_exception:

	.weak __c_longjmp
	.tagtype __c_longjmp i64
__c_longjmp:
