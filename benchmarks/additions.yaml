# What each of dqn's further additions brings: the default, and the default less one. The last two
# matchups had no part in choosing the defaults.
seeds: 30
baseline: dqn

x-each: &each
  evaluations: 1
  agents:
    - no-layer-norm: {use: dqn, layer_norm: false}
    - no-standardising: {use: dqn, standardise: false}
    - no-decay: {use: dqn, learning_rate_decay: 0}
    - one-step: {use: dqn, n_steps: 1}
    - uncut-returns: {use: dqn, cut_returns: false}
    - usual-huber: {use: dqn, huber_delta: 1}
    - unbounded: {use: dqn, bound_targets: false}
    - no-repeats: {use: dqn, exploration_repeats: 1}
    - any-action: {use: dqn, untried_first: false}
    - cut-once: {use: dqn, recut_returns: false}

matchups:
  cartpole: {<<: *each, env: CartPole-v1, steps: 25_000, reference: 500}
  mountain-car: {<<: *each, env: MountainCar-v0, steps: 60_000, reference: -100.8}
  acrobot: {<<: *each, env: Acrobot-v1, steps: 50_000, reference: -76.6}
  taxi: {<<: *each, env: Taxi-v4, steps: 50_000}
  lake: {<<: *each, env: FrozenLake-v1, steps: 10_000}
  cliff: {<<: *each, env: CliffWalking-v1, max_episode_steps: 200, steps: 10_000}
  four-rooms:
    <<: *each
    env: zoo/GridWorld-v0
    env_kwargs: {layout: four-rooms, slip: 0.1}
    max_episode_steps: 100
    steps: 10_000
  slippery-cliff: {<<: *each, env: CliffWalkingSlippery-v1, max_episode_steps: 200, steps: 20_000}
  bridge:
    <<: *each
    env: zoo/GridWorld-v0
    env_kwargs: {layout: bridge, slip: 0.1}
    max_episode_steps: 100
    steps: 10_000
  slippery-maze:
    <<: *each
    env: zoo/GridWorld-v0
    env_kwargs: {layout: maze, slip: 0.2}
    max_episode_steps: 100
    steps: 10_000
