name: wordy
description: Writes a wordy reply.
blackboard:
  read: true
  artifacts: true
  work: true
  cases: [reply/wordy]
