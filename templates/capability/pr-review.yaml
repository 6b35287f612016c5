goal_id: review-{{ number }}
objective: {{ ("Review the pull request " ~ pull)|json }}
non_goals:
  - Changing any file, checking the pull request out, or running its code
  - Posting, approving or merging. loopx posts the findings, once the owner has read them
criteria:
  - The review is posted, or is no longer wanted
