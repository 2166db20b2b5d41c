name: customer-care
description: Answers customers' questions about their orders.
agents: [researcher, writer]
messaging:
  - from: researcher
    to: writer
  - from: writer
    to: supervisor
people:
  - name: supervisor
    description: Reads the cases, and is asked about refunds.
blackboard:
  case_lifetime: 30d
  require_capture: true
