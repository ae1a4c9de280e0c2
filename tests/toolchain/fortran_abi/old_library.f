      SUBROUTINE FILL
      COMMON BLANK(5000)
      COMMON /NAMED/ K(300)
      COMMON /HUGE/ H(4000000)
      BLANK = 2
      K = 3
      H(4000000) = 5
      END

      SUBROUTINE ADD(N, M)
      N = N + M
      END

      SUBROUTINE IGNORE
      END

      SUBROUTINE APPLY(F, N)
      EXTERNAL F
      CALL F(N, 100, 'more')
      END

      INTEGER FUNCTION TWICE(N)
      N = 2 * N
      TWICE = N
      END

      SUBROUTINE REALS(X)
      DOUBLE PRECISION X
      X = 0
      END
