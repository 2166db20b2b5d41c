name: plain
description: Writes a plain reply.
blackboard:
  read: true
  artifacts: true
  work: true
  cases: [reply/plain]
