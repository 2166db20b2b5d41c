name: writer
description: Drafts the reply to the customer.
instructions: |
  Read the order's case, and answer from the captured observations alone.
blackboard:
  read: true
accept_from: [researcher]
