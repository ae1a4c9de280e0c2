# The exception tags of C++ and longjmp. LLVM 22 leaves them to compiler-rt, and Debian's has none.
	.weak __cpp_exception
	.tagtype __cpp_exception i32
__cpp_exception:

	.weak __c_longjmp
	.tagtype __c_longjmp i32
__c_longjmp:
