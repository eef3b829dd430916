# The leaderboard in docs/leaderboard.md. zoo's agents keep their defaults, and sb3-dqn is tuned.

# Neither dqn's defaults nor the baseline's settings were chosen on these seeds.
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114,
        115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129]

# Values from classic-tuning.yaml
x-tuned: &tuned
  {preset: sb3, learning_rate_decay: 1,
   tuned: {trials: 40, seeds: [1000000, 1000001, 1000002]}}
# Values and budgets from RL Baselines3 Zoo
x-rl-zoo: &rl-zoo {preset: sb3, max_seeds: 10, net_arch: [256, 256]}

x-agents: &agents
  - monte-carlo
  - sarsa
  - expected-sarsa
  - q-learning
  - double-q-learning
  - reinforce
  - actor-critic
  - dqn
  # These and dqn are the eight combinations of double, dueling and per. All keep dqn's other additions.
  - dqn-none: {use: dqn, double: false, dueling: false, per: false}
  - dqn-double: {use: dqn, dueling: false, per: false}
  - dqn-dueling: {use: dqn, double: false, per: false}
  - dqn-per: {use: dqn, double: false, dueling: false}
  - dqn-double-dueling: {use: dqn, per: false}
  - dqn-double-per: {use: dqn, dueling: false}
  - dqn-dueling-per: {use: dqn, double: false}

matchups:
  lake:
    env: FrozenLake-v1
    steps: 10_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.00375, gamma: 0.99, n_steps: 1, batch_size: 64, train_freq: 2,
        target_update_interval: 74, exploration_fraction: 0.318, exploration_final_eps: 0.0177}

  cliff:
    env: CliffWalking-v1
    max_episode_steps: 200
    steps: 10_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.00531, gamma: 0.99, n_steps: 1, batch_size: 64, train_freq: 1,
        target_update_interval: 76, exploration_fraction: 0.56, exploration_final_eps: 0.0128}

  taxi:
    env: Taxi-v4
    steps: 50_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, max_seeds: 10, learning_rate: 0.00431, gamma: 0.9, n_steps: 1, batch_size: 128,
        train_freq: 2, target_update_interval: 242, exploration_fraction: 0.785, exploration_final_eps: 0.101}

  blackjack:
    env: Blackjack-v1
    steps: 10_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.000356, gamma: 0.9, n_steps: 1, batch_size: 128, train_freq: 2,
        target_update_interval: 391, exploration_fraction: 0.524, exploration_final_eps: 0.0458}

  corridor:
    env: zoo/AliasedCorridor-v0
    steps: 3_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.00127, gamma: 0.98, n_steps: 2, batch_size: 128, train_freq: 1,
        target_update_interval: 1148, exploration_fraction: 0.383, exploration_final_eps: 0.159}

  four-rooms:
    env: zoo/GridWorld-v0
    env_kwargs: {layout: four-rooms, slip: 0.1}
    max_episode_steps: 100
    steps: 10_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.000377, gamma: 0.98, n_steps: 5, batch_size: 64, train_freq: 1,
        target_update_interval: 116, exploration_fraction: 0.562, exploration_final_eps: 0.0144}

  windy:
    env: zoo/WindyGridWorld-v0
    max_episode_steps: 200
    steps: 10_000
    agents: *agents
    baseline:
      sb3-dqn: {<<: *tuned, learning_rate: 0.00841, gamma: 0.9, n_steps: 2, batch_size: 64, train_freq: 4,
        target_update_interval: 131, exploration_fraction: 0.606, exploration_final_eps: 0.16}

  cartpole:
    env: CartPole-v1
    steps: 50_000
    reference: 500
    agents: *agents
    baseline:
      sb3-dqn: {<<: *rl-zoo, learning_rate: 2.3e-3, batch_size: 64, buffer_size: 100_000,
        learning_starts: 1000, gamma: 0.99, target_update_interval: 10, train_freq: 256,
        gradient_steps: 128, exploration_fraction: 0.16, exploration_final_eps: 0.04}

  # The next two `reference` values are RL Baselines3 Zoo's published scores.
  mountain-car:
    env: MountainCar-v0
    steps: 120_000
    reference: -100.8
    agents: *agents
    baseline:
      sb3-dqn: {<<: *rl-zoo, learning_rate: 4e-3, batch_size: 128, buffer_size: 10_000,
        learning_starts: 1000, gamma: 0.98, target_update_interval: 600, train_freq: 16,
        gradient_steps: 8, exploration_fraction: 0.2, exploration_final_eps: 0.07}

  acrobot:
    env: Acrobot-v1
    steps: 100_000
    reference: -76.6
    agents: *agents
    baseline:
      sb3-dqn: {<<: *rl-zoo, learning_rate: 6.3e-4, batch_size: 128, buffer_size: 50_000,
        learning_starts: 0, gamma: 0.99, target_update_interval: 250, train_freq: 4,
        gradient_steps: -1, exploration_fraction: 0.12, exploration_final_eps: 0.1}
