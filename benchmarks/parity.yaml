# With `preset: sb3` and the same settings, dqn is Stable-Baselines3's algorithm.
# The settings are RL Baselines3 Zoo's for CartPole. curves.py prints the learning curves.
seeds: 20
baseline: sb3-dqn

x-settings: &settings
  preset: sb3
  net_arch: [256, 256]
  learning_rate: 2.3e-3
  batch_size: 64
  buffer_size: 100_000
  learning_starts: 1000
  target_update_interval: 10
  train_freq: 256
  gradient_steps: 128
  exploration_fraction: 0.16
  exploration_final_eps: 0.04

matchups:
  cartpole:
    env: CartPole-v1
    steps: 50_000
    evaluations: 10
    metric: auc
    agents:
      - dqn: *settings
      - sb3-dqn: *settings
