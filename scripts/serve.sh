#!/usr/bin/env bash
# Starts a server and two agents with sample jobs, and prints the link to the web UI. Ctrl-C ends
# them and removes their data. ROVE names the binary, and LISTEN the address.
set -euo pipefail

source "$(dirname "${BASH_SOURCE[0]}")/local-grid.sh"

submit() {
    local sample=$1
    shift
    rove submit "$sample.wasm" "$@" >job-id
}

is_running() { "$rove" status "$1" --json | tr -d ' \n' | grep -F '"state":"running"' >/dev/null; }

step "Compile the samples"
for sample in cg heat ising nbody reservoir tsunami; do
    rove cc -O3 -fopenmp "$root/samples/$sample.c" -o "$sample.wasm" -lm
done

step "Start a server and two agents"
start_grid "${LISTEN:-127.0.0.1:0}" 2 4
rove hosts

step "Submit jobs"
submit heat --name heat-plate --cores 1 --threads 4 --host a --every 20s --time 20m -- 512 1000000
heat=$(<job-id)
submit reservoir --ranks 4 --cores 1 --host b
submit tsunami --ranks 2 --cores 1 --host b
submit nbody --cores 1 --threads 4 --host a -- 2000 40
submit cg --name poisson --array 1-3%1 --cores 1 -- 200
submit heat --name heat-misspelt --cores 1 -- 51z
submit ising --name ising-wide --ranks 16 --cores 16
await "the heat solver" is_running "$heat"
rove ls

printf '\nOpen %s\n\nTry to migrate job %s to host b, and to give it more cores. Ctrl-C ends it all.\n' \
    "$("$rove" token link)" "$heat"
wait "${started[0]}" || fail "the server has stopped"
