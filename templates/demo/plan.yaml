- key: survey
  text: Survey the styles
  read_only: true
- key: design
  text: Design the colour scheme
  after: survey
- key: edit
  text: Give the styles dark colours
  after: design
  validation_command: sh check.sh
- text: Push the work for review
  after: edit
- text: Document dark mode
  priority: P2
  after: edit
  write_scope: docs/**
