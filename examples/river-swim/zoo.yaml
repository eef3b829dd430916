seeds: 10

matchups:
  first:
    env: RiverSwim-v0
    steps: 20_000
    agents: [random, q-learning, sarsa, value-iteration]
