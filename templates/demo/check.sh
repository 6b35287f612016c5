#!/bin/sh
# Every variable that the styles use must be defined.
sed -n 's/.*var(\(--[a-z]*\)).*/\1/p' src/*.css | while read -r name; do
    grep -q -e "$name:" src/*.css || { echo "$name is not defined"; exit 1; }
done
