id: dark-mode
objective: Add dark mode to the site
non_goals: [No redesign]
write_scope: [src/**, docs/**]
protect: [check.sh]
accept:
  - sh check.sh
  - git ls-remote --exit-code origin dark-mode
allow_commands: [sh check.sh]
quota:
  compute: 0.4
