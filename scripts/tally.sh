# shellcheck shell=bash
# Sums up what `cargo test -- --show-output` printed. A test skips by printing `skipped: REASON`.

# Patterns for the reasons that nothing we can install would remove on this machine.
unavoidable_skips() {
    echo 'the privilege to|there is only one CPU|CUDA is installed|^only (Open MPI|MPICH)|^this processor'
    [[ -d ../shared ]] || echo 'shared|corpus'
    grep -qx ID=debian /etc/os-release || echo '[Cc]hromium'
}

# Prints each skipped test's first reason in the log, on a line of its own.
skip_reasons() {
    awk '/^---- .* stdout ----$/ { is_counted = 0 }
         /^successes:$/ { has_passed = 1 }
         /^(failures:$|test result: )/ { has_passed = 0 }
         has_passed && !is_counted && sub(/^skipped: /, "") { print; is_counted = 1 }' "$1"
}

# tally LOG BROKEN_STEPS STRICT prints the reasons and the counts, and fails if anything did.
# With STRICT=true, a skip that could have been avoided is a failure.
tally() {
    local log=$1 broken_steps=$2 strict=$3 passed failed ignored skipped avoidable
    read -r passed failed ignored < <(
        awk '/^test result: / { p += $4; f += $6; i += $8 } END { print p + 0, f + 0, i + 0 }' "$log"
    )
    skipped=$(skip_reasons "$log" | wc -l)
    passed=$((passed - skipped))
    if ((skipped > 0)); then
        echo "Skipped tests, by reason:"
        skip_reasons "$log" | sort | uniq -c | sort -rn
    fi
    ((ignored == 0)) || echo "$ignored tests are marked as ignored."
    avoidable=$(skip_reasons "$log" | grep -Evf <(unavoidable_skips) || true)
    if [[ $strict == true && -n $avoidable ]]; then
        echo "These skips could have been avoided, and count as failures:"
        sort <<<"$avoidable" | uniq -c
        avoidable=$(wc -l <<<"$avoidable")
        failed=$((failed + avoidable)) skipped=$((skipped - avoidable))
    fi
    # A lint, a build or a crash fails a step without failing any test.
    ((failed >= broken_steps)) || failed=$broken_steps
    echo "$passed passed, $failed failed, $((skipped + ignored)) skipped"
    ((failed == 0))
}
