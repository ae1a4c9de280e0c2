program rounding
  use ieee_arithmetic
  implicit none
  real(8), volatile :: x = 2.5d0, a = 1 + 2d0**(-30), minus_one = -1
  type(ieee_round_type) :: mode
  ! A fused multiply-add would keep the product's last bit.
  print '(l1)', a * a + minus_one == 2d0**(-29)
  print '(4(i0,1x))', nint(x), nint(-x, 8), nint(real(x), 2), int(ieee_rint(x))
  call ieee_set_rounding_mode(ieee_up)
  call ieee_get_rounding_mode(mode)
  print '(l1,1x,i0)', mode == ieee_up, int(ieee_rint(x))
end program
