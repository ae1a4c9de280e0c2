# CMake passes MODULE ARGS..., and `rove run` wants `--` between them.
rove=$1 module=$2
shift 2
exec "$rove" run "$module" -- "$@"
