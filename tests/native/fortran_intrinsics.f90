! The intrinsic procedures, on values that the compiler cannot know. Without optimization flang calls its library.
! flags: -O0
! flags: -O2
program intrinsics
  use iso_fortran_env
  use ieee_arithmetic
  implicit none
  integer, parameter :: dp = real64, qp = selected_real_kind(33), wide = selected_int_kind(30)
  real, volatile :: s = 0.625
  real(dp), volatile :: d = 0.625_dp, zero = 0
  real(qp), volatile :: q = 0.625_qp
  complex, volatile :: c = (0.5, -1.25)
  complex(dp), volatile :: z = (0.5_dp, -1.25_dp)
  complex(qp), volatile :: w = (0.5_qp, -1.25_qp)
  integer, volatile :: n = 3
  integer(wide), volatile :: large = 10_wide**25
  integer :: a(3, 4), i
  real(dp) :: m(3, 3)
  character(len=10), volatile :: text = '  a,b c'
  logical :: flags(2)
  type(ieee_status_type) :: status
  type(ieee_round_type) :: rounding

  print '(*(f9.5))', sin(s), acos(s), tanh(s), log10(s), erf(s), gamma(s), bessel_j1(s), s**n, s**s, hypot(s, s)
  print '(*(f16.12))', tan(d), atan2(d, -d), asinh(d), exp(d), erfc_scaled(d), log_gamma(d), bessel_yn(n, d), d**(-n)
  print '(*(f34.30))', sqrt(q), cos(q), exp(q), log(q), q**q, q**n, atan(q), mod(q * 7, 1.5_qp), 1 / (q * 3)
  print '(*(f9.5))', sqrt(c), exp(c), c**n, c**c, 1 / c, abs(c), cosh(c), conjg(c) * c
  print '(*(f16.12))', log(z), sin(z), z**n, z**d, z / (z + 1), abs(z), atan(z), sum([z, z * z]), product([z, z])
  print '(*(f34.30))', sqrt(w), w**n, w / (w + 1), abs(w), dot_product([w, w], [w, 2 * w])
  print '(*(f34.30))', sqrt(-w), exp(w), log(w), sin(w), cos(w), tan(w), tanh(w), asin(w), acosh(w), atan(w), w**w
  print '(*(1x, i0))', nint(-d * 4), floor(-d), ceiling(d), int(q * 100), nint(q * 4), exponent(d), modulo(-7, n), &
    2**n, large / n, mod(large, 7_wide), int(real(large, dp) / 1d20)
  print '(*(es24.16))', fraction(d), spacing(d), nearest(d, 1.0), scale(d, n), anint(d * 4), modulo(-d, 0.5_dp)
  print '(*(1x, i0))', popcnt(n), leadz(n), ishftc(n, -1, 4), ibits(n, 1, 2), shifta(-n, 1), transfer(s, n)

  a = reshape([(mod(i * 5, 7) - n, i = 1, 12)], shape(a))
  m = matmul(a, transpose(a)) * d
  print '(*(i3))', sum(a, 1), maxval(a, 2), maxloc(a), minloc(a, 2, a > -3), findloc(a, 2), count(a > 0, 2), iany(a)
  print '(*(i3))', cshift(a(1, :), n), eoshift(a(:, 2), -1, 9), pack(a, a > 1), spread(a(1:2, 1), 1, 2)
  print '(*(f10.3))', matmul(m, m(:, 1)), matmul(a(:, 1), m), dot_product(m(1, :), a(:, 2)), norm2(m), minval(m)
  print '(3a, *(i3))', adjustl(text), repeat('ab', n), max(text, 'b'), index(text, 'b'), scan(text, ', ', .true.), &
    verify(text, ' '), len_trim(text)

  call ieee_get_status(status)
  call ieee_set_flag(ieee_all, .false.)
  d = 1 / zero
  call ieee_get_flag([ieee_divide_by_zero, ieee_invalid], flags)
  print '(*(l2))', flags, ieee_is_finite(d), ieee_is_nan(d * zero), ieee_class(-d) == ieee_negative_inf
  print '(3f5.1)', d, ieee_value(d, ieee_quiet_nan), ieee_copy_sign(2.0_dp, -d)
  call ieee_set_rounding_mode(ieee_up)
  call ieee_get_rounding_mode(rounding)
  s = s / n
  d = ieee_rint(real(s, dp))
  call ieee_set_status(status)
  print '(l1, z9, f4.1)', rounding == ieee_up, s, d
  call ieee_get_rounding_mode(rounding)
  call ieee_get_flag(ieee_divide_by_zero, flags(1))
  print '(2l2)', rounding == ieee_nearest, flags(1)
end program
