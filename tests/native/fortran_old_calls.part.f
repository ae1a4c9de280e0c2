      SUBROUTINE BRANCH(K, *, *)
      IF (K) 10, 20, 30
   10 RETURN 1
   20 RETURN
   30 RETURN K + 1
      END

      SUBROUTINE RESET
      SAVE N
      N = 0
      RETURN
      ENTRY ADD2(I, J)
      N = N + J
      ENTRY ADD(I)
      N = N + I
      WRITE (6, '(I3)') N
      END

      FUNCTION AREA(SIDE)
      AREA = SIDE * SIDE
      RETURN
      ENTRY NSIDES()
      NSIDES = 4
      END

      FUNCTION SQUARE(X)
      SQUARE = X * X
      END

      FUNCTION APPLY(F, X)
      APPLY = F(X)
      END

      DOUBLE PRECISION FUNCTION DAPPLY(F, X)
      DOUBLE PRECISION F, X
      DAPPLY = F(X)
      END

      COMPLEX FUNCTION ROTATE(Z)
      COMPLEX Z
      ROTATE = Z * (0.0, 1.0)
      END

      COMPLEX FUNCTION CAPPLY(F, Z)
      COMPLEX F, Z
      CAPPLY = F(Z)
      END

      DOUBLE COMPLEX FUNCTION TWICE(Z)
      DOUBLE COMPLEX Z
      TWICE = 2 * Z
      END

      CHARACTER*(*) FUNCTION GREET(WHO)
      CHARACTER*(*) WHO
      GREET = 'HI ' // WHO
      END

      SUBROUTINE SPEAK(F)
      CHARACTER*5 F
      WRITE (6, '(A)') F('YOU')
      END

      SUBROUTINE THREE(I, J, K)
      L = J
      IF (I .EQ. 1) L = L + K
      WRITE (6, '(A, I2)') 'THREE', L
      END

      SUBROUTINE PASS2(S)
      EXTERNAL S
      CALL S(0, 6)
      END

      SUBROUTINE INTS(K, N)
      DIMENSION K(1)
      DO 10 I = 1, N
   10 K(I) = I
      END

      SUBROUTINE SUMINT(K, N)
      DIMENSION K(*)
      L = 0
      DO 10 I = 1, N
   10 L = L + K(I)
      WRITE (6, '(I12)') L
      END

      FUNCTION NOISY(I)
      WRITE (6, '(A, I2)') 'NOISY', I
      NOISY = I
      END

      LOGICAL FUNCTION ODD(I)
      ODD = MOD(I, 2) .EQ. 1
      END
