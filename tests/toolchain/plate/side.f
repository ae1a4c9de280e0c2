C     The area of one side.
      INTEGER FUNCTION ISIDE(IW, IH)
      ISIDE = IW
     &      * IH
      END
