# yaml-language-server: $schema=zoo.schema.json
# Run with `zoo run zoo.yaml`. `zoo list` shows what is installed, `zoo describe NAME` its options.
seeds: 10
baseline: sb3-dqn  # joins every matchup, and the others are tested against it

agents:  # labels for configured agents
  textbook-dqn: {use: dqn, preset: textbook}

matchups:
  grid:
    env: zoo/GridWorld-v0  # or any other Gymnasium id
    env_kwargs:
      slip: 0.1
      map: |  # S start, G goal, P pit, # wall
        ...G
        .#.P
        S...
    max_episode_steps: 50
    steps: 4_000
    agents:
      - random
      - q-learning
      - sarsa: {alpha: 0.3}
      - dqn
      - textbook-dqn
