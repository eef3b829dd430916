seeds: 10
baseline: q-learning

matchups:
  lake:
    env: FrozenLake-v1
    steps: 20_000
    agents: [random, "ucb-q"]
