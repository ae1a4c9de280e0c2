#!/usr/bin/env bash
# Uploads the heat solver to a grid of two hosts, moves it and grows it inside its parallel region,
# and compares what it made with an undisturbed run. ROVE names the binary.
set -euo pipefail

source "$(dirname "${BASH_SOURCE[0]}")/local-grid.sh"
command -v curl >/dev/null || { echo "demo: please install curl" >&2; exit 1; }

size=512
# The job must outlast the move on any machine, so its steps are counted from a trial.
trial_steps=1000
seconds_on_one_core=8

api() {
    local path=$1
    shift
    curl -qfsS --noproxy '*' --max-time "$patience" -H @authorization "$@" "$ROVE_SERVER/api/v1$path"
}

job_is_in_its_region() {
    local now
    now=$(api "/jobs/$job")
    [[ $now == *'"exit_code":null'* ]] || fail "the job ended early: $now"
    [[ $now == *'"in_parallel_region":true'* ]]
}

has_event() { [[ $(api "/jobs/$job/events") == *"$1"* ]]; }

step "Compile the heat solver: plain C with OpenMP"
rove cc -O3 -fopenmp "$root/samples/heat.c" -o heat.wasm -lm
rove run heat.wasm --cores 1 --threads 2 --output trial -- $size $trial_steps &>trial.log ||
    fail "the trial run failed"
steps=$(LC_ALL=C awk -v steps=$trial_steps -v wanted=$seconds_on_one_core \
    '$1 == "time:" { printf "%d", steps * (1 + wanted / ($2 + 0.001)) }' trial.log)
[[ -n $steps ]] || fail "the trial run told no time"
echo "heat.wasm has $(wc -c <heat.wasm) bytes; it will take $steps steps on $size x $size points"

step "Start a server and two agents"
start_grid 127.0.0.1:0 1 2
echo "Authorization: Bearer $ROVE_TOKEN" >authorization
rove hosts

step "Upload the job with curl, to start on one core of host a"
spec="{\"args\": [\"$size\", \"$steps\"], \"threads\": 2, \"cores\": 1, \"host\": \"a\"}"
echo "curl -F module=@heat.wasm -F spec='$spec' $ROVE_SERVER/api/v1/jobs"
[[ $(api /jobs -F module=@heat.wasm -F "spec=$spec") =~ \"id\":\"([0-9]+)\" ]] ||
    fail "the upload failed"
job=${BASH_REMATCH[1]}
await "the parallel region" job_is_in_its_region
rove ls

step "Migrate it to host b, and grow it to two cores"
rove migrate "$job" --to b
rove resize "$job" --cores 2
rove status "$job"
has_event '"kind":"migrated","from":"a","to":"b","in_parallel_region":true' ||
    fail "the move did not happen inside the parallel region"
has_event '"kind":"resized","cores":2,"in_parallel_region":true' ||
    fail "the growth did not happen inside the parallel region"
echo "The job's events show that both happened inside the parallel region."

step "Follow it to its end"
rove logs --follow "$job"
rove wait "$job"
rove logs "$job" >grid.txt 2>/dev/null
rove fetch "$job" --output grid

step "Run it again, undisturbed, and compare"
rove run heat.wasm --threads 2 --output undisturbed -- $size "$steps" >undisturbed.txt
diff undisturbed.txt grid.txt || fail "the output differs"
cmp undisturbed/heat.ppm grid/heat.ppm || fail "the picture differs"
sha256sum {grid,undisturbed}.txt {grid,undisturbed}/heat.ppm
printf '\nThe moved and resized job gave the same output and the same picture, byte for byte.\n'
