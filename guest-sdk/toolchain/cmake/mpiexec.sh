#!/bin/sh
# mpiexec [FLAGS of rove run] MODULE.wasm [ARGS], as CMake's tests call it.
in_flags=yes
for word do
    shift
    case $in_flags:$word in
    # Open MPI's permissions, which Rove does not need.
    yes:--oversubscribe | yes:--allow-run-as-root) ;;
    yes:*.wasm) set -- "$@" "$word" -- && in_flags=no ;;
    *) set -- "$@" "$word" ;;
    esac
done
exec '@ROVE@' run "$@"
