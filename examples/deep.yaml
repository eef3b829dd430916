# The figures for deep agents in docs/figures.md. Two matchups need more packages:
#   pip install "gymnasium[box2d]" minigrid
seeds: 3
baseline: sb3-dqn

# At γ = 0.99 a wasted step costs so little that a greedy policy may turn on the spot for ever.
x-near-goal: &near-goal {gamma: 0.9}

agents:
  recurrent-dqn: {use: dqn, network: recurrent}
  without-double-dueling-per: {use: dqn, double: false, dueling: false, per: false}

matchups:
  # No policy without memory can score above 0.972. The best with memory gets 0.984.
  corridor:
    env: zoo/AliasedCorridor-v0
    steps: 3_000
    seeds: 20
    baseline: null
    evaluations: 4
    final_episodes: 1_000
    agents: [recurrent-dqn, dqn]

  lander:
    env: LunarLander-v3
    steps: 100_000
    evaluations: 5
    eval_episodes: 3
    final_episodes: 30
    agents: [dqn, random]

  # A 7×7×3 view is too small for convolutions, so it goes to an MLP.
  minigrid:
    env: minigrid:MiniGrid-Empty-Random-5x5-v0
    wrappers: [minigrid.wrappers.ImgObsWrapper]
    max_episode_steps: 100
    steps: 10_000
    evaluations: 5
    final_episodes: 50
    agents:
      - dqn: *near-goal
      - sb3-dqn: *near-goal
      - own-network:
          <<: *near-goal
          use: dqn
          network: deep_networks.normalised_mlp
          network_kwargs: {width: 64}

  pixels:
    env: zoo/PixelGridWorld-v0
    max_episode_steps: 50
    steps: 3_000
    evaluations: 5
    agents: [dqn, without-double-dueling-per]

  on-policy:
    env: CartPole-v1
    steps: 10_000
    baseline: null
    evaluations: 4
    eval_episodes: 3
    final_episodes: 20
    agents:
      - sb3-ppo
      - preset-ppo: {use: sb3-ppo, preset: sb3}
      - sb3-a2c
