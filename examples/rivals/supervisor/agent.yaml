name: supervisor
description: Plans, hands the work out, and chooses.
blackboard:
  read: true
  artifacts: true
  tasks: true
  plans: true
