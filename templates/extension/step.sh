#!/bin/sh
# One step: a JSON request on stdin, a JSON answer on stdout. Any language will do.
# A proposal is accepted once for each key, so it is safe to repeat one.
set -eu

case $(cat) in
*'"observations":[]'*)
  cat <<'JSON'
{"protocol": 1, "proposals": [{
  "key": "start",
  "summary": "plan the survey",
  "todos": [{"text": "Say what this repository is for, and how it is tested", "read_only": true}]
}]}
JSON
  ;;
*'"unfinished_todos":0'*)
  echo '{"protocol": 1, "proposals": [{"key": "end", "summary": "the survey is done", "finish": true}]}'
  ;;
*)
  echo '{"protocol": 1}'
  ;;
esac
