! ENTRY, alternate returns, old jumps, procedures as arguments, and
! calls that do not match, in one file and across two.
! flags: -O0 -std=legacy -w fortran_old_calls.part.f
! flags: -O2 -std=legacy -w fortran_old_calls.part.f
      PROGRAM CALLS
      EXTERNAL SQUARE, THREE, NEAR, GREET, ROTATE
      INTRINSIC SQRT, DEXP
      DOUBLE PRECISION WORK(4), DAPPLY
      COMPLEX ROTATE, CAPPLY
      DOUBLE COMPLEX TWICE
      CHARACTER*5 GREET
      LOGICAL ODD
      CUBE(X) = X**3
      DO 30 K = -1, 1
        CALL BRANCH(K, *10, *20)
        WRITE (6, 100) 'FELL THROUGH'
        GO TO 30
   10   WRITE (6, 100) 'FIRST'
        GO TO 30
   20   WRITE (6, 100) 'SECOND'
   30 CONTINUE
      CALL RESET
      CALL ADD(2)
      CALL ADD2(3, 4)
      WRITE (6, 110) AREA(2.0), REAL(NSIDES()), CUBE(2.0)
      WRITE (6, 110) APPLY(SQUARE, 3.0), APPLY(SQRT, 16.0),
     &               DAPPLY(DEXP, 0D0), CAPPLY(ROTATE, (1.0, 2.0)),
     &               TWICE((1D0, -3D0))
      CALL SPEAK(GREET)
C     Too many arguments, too few, and a work array of another type.
      CALL THREE(1, 2, 3, 4, 'FIVE')
      CALL THREE(0, 2)
      CALL NEAR(7, 8)
      CALL PASS2(THREE)
      CALL PASS2(NEAR)
      CALL INTS(WORK, 8)
      CALL SUMINT(WORK(3), 4)
      CALL SUMINT(9, 1)
C     A function as a subroutine, and text for numbers.
      CALL NOISY(5)
      CALL SUMINT('ABCD', 1)
      IF (ODD(3)) WRITE (6, 100) 'ODD'
      ASSIGN 50 TO LABEL
      GO TO LABEL, (40, 50)
   40 WRITE (6, 100) 'WRONG'
   50 GO TO (40, 60, 40), 2
   60 IF (-1.5) 70, 40, 40
   70 DO 80 X = 0.5, 1.6, 0.5
   80 WRITE (6, 110) X
      WRITE (6, 110) ALGAMA(4.0)
      WRITE (6, '(L2)') .TRUE. .XOR. ODD(2)
  100 FORMAT (1X, A)
  110 FORMAT (1X, 8F7.2)
      END

      SUBROUTINE NEAR(I)
      WRITE (6, '(A, I2)') 'NEAR', I
      END
