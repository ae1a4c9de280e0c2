! COMMON of differing sizes, BLOCK DATA, EQUIVALENCE, Hollerith and Cray pointers.
! flags: -O0 -std=legacy -w -fcray-pointer fortran_storage.part.f
! flags: -O2 -std=legacy -w -fcray-pointer fortran_storage.part.f
      PROGRAM STORE
      COMMON SMALL(2)
      COMMON /AFTER/ GUARD(4)
      COMMON /TABLE/ N, VALUES(3)
      COMMON /MIXED/ I1, D1, C1
      COMMON /NAMES/ NAME
      DOUBLE PRECISION D1, D
      CHARACTER C1*3, NAME*6, WORD*8, HALVES(2)*4
      INTEGER BITS(2), TITLE(2), GRID(3,2), FLAT(6)
      INTEGER*2 SHORTS(2)
      EQUIVALENCE (D, BITS), (WORD, HALVES), (GRID, FLAT),
     &            (SHORTS, WHOLE)
      INTEGER WHOLE
      POINTER (P, THERE(3))
      DATA TITLE /4HHOLL, 4HERIT/, FLAT /1, 2, 3*7, 6/
      DO 10 I = 1, 4
   10 GUARD(I) = I
      CALL FILL
      WRITE (6, 100) SMALL, GUARD, TOTAL()
      WRITE (6, 110) N, VALUES, NAME
      I1 = 5
      D1 = 2.5D0
      C1 = 'ABC'
      CALL SHOWMX
      D = 1.0D0
      WRITE (6, '(2Z9.8)') BITS
      WORD = 'ABCDEFGH'
      WRITE (6, '(A, 1X, A, 3I3)') HALVES(2), HALVES(1),
     &      (GRID(I,2), I = 1, 3)
      SHORTS(1) = 1
      SHORTS(2) = 2
      WRITE (6, '(1X, I4, 2H!!)') WHOLE / 1024
      WRITE (6, '(2A4)') TITLE
      CALL BANNER(8HARGUMENT)
      P = LOC(VALUES)
      WRITE (6, 100) THERE(3), THERE(1)
      DO 20 I = 1, 3
   20 CALL COUNTS
  100 FORMAT (1X, 8F10.1)
  110 FORMAT (5H N = , I2, 3F5.1, 1X, A)
      END

      SUBROUTINE COUNTS
      SAVE
      DATA K /0/
      K = K + 1
      WRITE (6, '(I2)') K
      END
