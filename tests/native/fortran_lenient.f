! What gfortran takes with a warning and flang refuses: Hollerith in
! assignments, formats in arrays of numbers, subscripts beyond bounds.
! flags: -O0 -std=legacy -w
! flags: -O2 -std=legacy -w -fopenmp
      PROGRAM LAX
      PARAMETER (NDIM = 2)
      TYPE POINT
        REAL AT(NDIM, 2)
      END TYPE
      TYPE(POINT) P(2)
      COMMON POOL(1)
      DIMENSION X(NDIM), IFMT(3), NAMES(2)
      DOUBLE PRECISION LONG
      DATA IFMT /4H(1X,, 4HI4,2, 4HH!!)/
      CALL FILL
      X = 1
      P(1)%AT = 2
      IF (NDIM .EQ. 3) X(3) = X(NDIM + 1) + P(1)%AT(3, 1) + X(1)
     &    + SUM(X(2:3)) + SUM(P(2) % AT(1:NDIM + 1, 3))
!$    IF (NDIM .EQ. 3) X(0) = 100000000000000000000000000000000000.0 +
!$   &    X(3)
      WRITE (6, '(3F5.1)') POOL(3), SUM(X), P(1)%AT(2, 2)
      NAMES(1) = 4HA'B,
      IF (X(1) .GT. 0) NAMES(NDIM) = 2HCD
      LONG = 7HE  F(G=
      WRITE (6, '(2A4, A8, A)') NAMES, LONG, 'A LITERAL THAT IS CONTINUE
     &D, AND THAT IS SO LONG THAT THE PREPROCESSOR MUST CONTINUE IT TOO'
      WRITE (6, IFMT) 128
      IF (X(1) .GT. 0) WRITE (FMT = IFMT, UNIT = 6) IARGC()
      END

      SUBROUTINE FILL
      COMMON WHOLE(3)
      WHOLE(3) = 7
      END
