name: rivals
description: Three writers try the same reply, and the best one is kept.
agents: [supervisor, plain, formal, wordy]
