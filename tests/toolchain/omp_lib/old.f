      SUBROUTINE INCLUDED_IN_FIXED_FORM
      INCLUDE 'omp_lib.h'
C     The form is still fixed after that file.
      COMMON /ONE/ I /TWO/ J /THREE/ K
C$OMP THREADPRIVATE(/ONE/, /TWO/, /THREE/)
      I = 1
      J = 2
      K = 3
      CALL OMP_SET_NUM_THREADS(3)
      NSUM = 0
C$OMP PARALLEL DEFAULT(SHARED) REDUCTION(+:NSUM) IF(I.GT.0) COPYIN(/ONE/
C$OMP&  , /TWO/, /THREE/)
      NSUM = NSUM + OMP_GET_THREAD_NUM()
     1     + I N BLOCKS()
C$OMP END PARALLEL
      IF (NSUM .NE. 3 + 3 * 123) STOP 1
      END

      FUNCTION INBLOCKS()
      COMMON /ONE/ I /TWO/ J /THREE/ K
C$OMP THREADPRIVATE(/ONE/, /TWO/, /THREE/)
      INBLOCKS = 1 00 * I + 10 * J + K
      END
