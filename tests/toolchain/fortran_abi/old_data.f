C     /VALUED/ is shorter here than in the main program.
      BLOCK DATA
      COMMON /VALUED/ IV
      COMMON /AFTER/ IA(4)
      DATA IV /42/, IA /6, 7, 8, 9/
      END
