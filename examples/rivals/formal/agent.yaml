name: formal
description: Writes a formal reply.
blackboard:
  read: true
  artifacts: true
  work: true
  cases: [reply/formal]
