#!/bin/sh
grep -q 'prefers-color-scheme: dark' src/app.css
