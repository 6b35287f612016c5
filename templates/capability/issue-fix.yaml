id: issue-{{ number }}
objective: {{ ("Fix " ~ name ~ ", and get the fix merged")|json }}
non_goals:
  - Pushing, or opening a pull request. loopx offers both to the owner once the todos are done
write_scope: ["**"]
commit_turns: true
accept:
  - {{ check|json }}
todos:
  - key: reproduce
    text: {{ ("Reproduce issue #" ~ number ~ " with a test that fails on it, and fix nothing yet.\nThe owner's check must fail because of the issue. If it does already, change nothing.\n" ~ issue)|json }}
    validation_command: {{ reproduction|json }}
  - after: reproduce
    text: {{ ("Fix issue #" ~ number ~ " at its cause, so that the test which reproduces it passes.\nDo not weaken that test.\n" ~ issue)|json }}
    validation_command: {{ check|json }}
