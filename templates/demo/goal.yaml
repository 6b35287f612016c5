id: dark-mode
objective: Add dark mode to the site
branch: dark-mode
write_scope: [src/**, docs/**]
protect: [check.sh]
validation_command: sh check.sh
accept:
  - git grep -q prefers-color-scheme
  - git ls-remote --exit-code origin dark-mode
quota:
  compute: 3
