# shellcheck shell=bash
# For scripts that run a grid on this machine. They work in a temporary folder, and whatever they
# start ends with them. ROVE names the binary.

me=$(basename "$0" .sh)
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
rove=$(command -v "${ROVE:-$root/target/release/rove}") || {
    echo "$me: there is no rove binary at ${ROVE:-target/release/rove}: run make $me" >&2
    exit 1
}
rove=$(realpath "$rove")
patience=600

work=$(mktemp -d)
started=()
clean_up() {
    trap '' INT TERM HUP
    # The newest first, so that the agents take leave of a server that is still there.
    for ((i = ${#started[@]} - 1; i >= 0; i--)); do
        kill "${started[i]}" 2>/dev/null || true
        wait "${started[i]}" 2>/dev/null || true
    done
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
cd "$work"
unset ROVE_SERVER ROVE_TOKEN "${!OMP_@}"

step() { printf '\n== %s\n' "$*"; }

fail() {
    echo "$me: $*" >&2
    tail -n 20 -- *.log >&2 || true
    exit 1
}

# Runs rove in the background and waits, so that a signal is handled at once.
rove() {
    timeout "$patience" "$rove" "$@" &
    started+=($!)
    local code=0
    wait $! || code=$?
    unset 'started[-1]'
    return "$code"
}

service() {
    local name=$1
    shift
    "$rove" "$@" --data "$name" 2>"$name.log" &
    started+=($!)
}

await() {
    local what=$1 deadline=$((SECONDS + patience))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "waited in vain for $what"
        for pid in "${started[@]}"; do
            kill -0 "$pid" 2>/dev/null || fail "a service has stopped"
        done
        sleep 0.05
    done
}

both_hosts_are_up() { [[ $("$rove" hosts --json | tr -d ' \n') == *'"state":"up"'*'"state":"up"'* ]]; }

# start_grid ADDRESS CORES_OF_A CORES_OF_B. Afterwards rove acts as the admin.
start_grid() {
    service server server --listen "$1"
    await "the server" test -s server/url
    ROVE_SERVER=$(<server/url)
    ROVE_TOKEN=$(<server/agent-token)
    export ROVE_SERVER ROVE_TOKEN
    # Nothing here is worth moving away at the end.
    service a agent --name a --cores "$2" --grace 1s
    service b agent --name b --cores "$3" --grace 1s
    ROVE_TOKEN=$(<server/token)
    await "the agents" both_hosts_are_up
}
