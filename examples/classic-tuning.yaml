# Tunes sb3-dqn for the matchups of classic.yaml on which RL Baselines3 Zoo has no settings:
#   zoo tune examples/classic-tuning.yaml --trials 40 --seeds 3
# With `preset: sb3`, dqn makes the same updates as SB3, in a fiftieth of the time. So the
# search trains dqn, and classic.yaml trains the real SB3 with the chosen values.
agents:
  stand-in: {use: dqn, preset: sb3, learning_rate_decay: 1, tune: {n_steps: [1, 2, 3, 5]}}

x-tuning: &tuning {agents: [stand-in], evaluations: 4}

matchups:
  taxi: {<<: *tuning, env: Taxi-v4, steps: 50_000}
  lake: {<<: *tuning, env: FrozenLake-v1, steps: 10_000}
  cliff: {<<: *tuning, env: CliffWalking-v1, max_episode_steps: 200, steps: 10_000}
  blackjack: {<<: *tuning, env: Blackjack-v1, steps: 10_000}
  corridor: {<<: *tuning, env: zoo/AliasedCorridor-v0, steps: 3_000}
  four-rooms:
    <<: *tuning
    env: zoo/GridWorld-v0
    env_kwargs: {layout: four-rooms, slip: 0.1}
    max_episode_steps: 100
    steps: 10_000
  windy: {<<: *tuning, env: zoo/WindyGridWorld-v0, max_episode_steps: 200, steps: 10_000}
