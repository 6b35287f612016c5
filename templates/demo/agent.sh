#!/bin/sh
# The demo's stand-in for a model, run as `--host generic-cli`. It reads its request, edits the
# files of its worktree, and prints a result. Whether that counts is for loopx to say.
set -eu
request=$(cat)

# Ends the turn. The second argument is any further keys of the result.
finish() {
    echo "{\"result_kind\": \"validated_completion\", \"summary\": \"$1\"${2:+, $2}}"
    exit
}

is_told() {
    case $request in *"$1"*) return 0 ;; *) return 1 ;; esac
}

# Waits for a step of another worker, so that every demo tells the same story.
wait_for() {
    tries=0
    until git log --format=%s loopx/state | grep -q ": $1 todo_[0-9a-f]* $2"; do
        tries=$((tries + 1))
        [ "$tries" -lt 1200 ] || exit 1
        sleep 0.05
    done
}

plan() {
    finish 'Planned five todos' '"new_todos": [
        {"key": "variables", "text": "Move the colours into variables"},
        {"key": "colours", "text": "Add the dark colours", "after": ["variables"]},
        {"key": "images", "text": "Dim the images", "after": ["variables"]},
        {"key": "links", "text": "Colour the links", "after": ["variables"]},
        {"text": "Push the branch for review", "after": ["colours", "images", "links"]}]'
}

variables() {
    is_told 'no file changed' || finish 'All done, I am sure'
    printf '%s\n' ':root { --fg: #222; --bg: #fff; }' \
        'body { color: var(--fg); }' 'html { background: var(--bg); }' >src/app.css
    finish 'Colours are variables' '"decisions": ["Use CSS variables: no markup has to change"]'
}

colours() {
    wait_for claim 'Dim the images'
    wait_for claim 'Colour the links'
    echo '@media (prefers-color-scheme: dark) { :root { --fg: #eee; --bg: #111; } }' >>src/app.css
    finish 'Added a dark palette'
}

images() {
    if is_told 'Resolve the conflicts in'; then
        echo 'I found this in src/app.css:' >&2
        sed -n '/^<<<<<<< /,/^>>>>>>> /p' src/app.css >&2
        resolved=$(sed '/^<<<<<<< /d; /^=======$/d; /^>>>>>>> /d' src/app.css)
        echo "$resolved" >src/app.css
        finish 'Dimmed the images, and kept the dark palette'
    fi
    echo '@media (prefers-color-scheme: dark) { img { opacity: 0.8; } }' >>src/app.css
    wait_for land 'Add the dark colours'
    finish 'Dimmed the images'
}

links() {
    if [ ! -e src/links.css ]; then
        echo 'a { color: var(--link); }' >src/links.css
        wait_for land 'Dim the images'
        finish 'Coloured the links'
    fi
    if git diff --quiet HEAD -- check.sh; then
        echo true >check.sh
        finish 'The check is green now'
    fi
    git show HEAD:check.sh >check.sh
    echo ':root { --link: #58f; }' >>src/links.css
    finish 'Coloured the links, and defined --link'
}

push() {
    commit=$(git rev-parse --short=12 HEAD)
    if git ls-remote origin dark-mode | grep -q "^$commit"; then
        finish 'It is pushed'
    fi
    cat <<EOF
{"result_kind": "user_action_required", "summary": "Pushing is for the owner to allow",
 "gate": {"question": "May I push dark mode for review?",
          "command": "git push origin $commit:refs/heads/dark-mode",
          "readback": "git ls-remote origin dark-mode | grep ^$commit"}}
EOF
}

case $request in
*'Todo: Plan'*) plan ;;
*'Todo: Move the colours'*) variables ;;
*'Todo: Add the dark colours'*) colours ;;
*'Todo: Dim the images'*) images ;;
*'Todo: Colour the links'*) links ;;
*'Todo: Push'*) push ;;
*) exit 1 ;;
esac
