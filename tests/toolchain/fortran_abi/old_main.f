C     Calls and COMMON blocks that differ from file to file.
      PROGRAM OLD
      COMMON SMALL
      COMMON /NAMED/ K
      COMMON /VALUED/ IV(1000)
      COMMON /AFTER/ IA(4)
      COMMON /HUGE/ H(4000000)
      EXTERNAL ADD, IGNORE
      INTEGER WORK(2)
      CALL FILL
      DO 10 I = 2, 1000
   10 IV(I) = -1
      N = 0
      CALL ADD(N, 1)
      CALL ADD(N, 2, 'more', 3.0)
      CALL HERE(N)
      CALL HERE(N, 0, 'unused')
      CALL APPLY(ADD, N)
      CALL APPLY(IGNORE, N)
      CALL INC(N, 'no length in C')
      CALL TWICE(N)
      CALL REALS(WORK)
      PRINT '(7(I0,1X))', N, NINT(SMALL), K, IV(1), IA(1), IA(4),
     &  NINT(H(4000000))
      END

      SUBROUTINE HERE(N, UNUSED)
      N = N + 10
      END
