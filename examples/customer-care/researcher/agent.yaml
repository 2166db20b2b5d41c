name: researcher
description: Looks orders up, and puts what it finds on the board.
instructions: |
  Look the order up with get_order, and publish its blackboard_evidence_id to the order's case.
blackboard:
  read: true
  publish: true
  capabilities: [orders]
tools:
  - name: get_order
    reads: true
  - name: refund_order
