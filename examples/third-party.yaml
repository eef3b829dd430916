# Other packages' environments, unmodified. The budgets only show that each runs: raise them for
# results that mean something. Install the packages in the comments, or delete the matchups
# that you do not want.
seeds: 1
x-brief: &brief {evaluations: 2, eval_episodes: 1, final_episodes: 4}

matchups:
  minatar:  # pip install minatar
    <<: *brief
    env: MinAtar/Breakout-v1
    steps: 20_000
    agents: [random, dqn]

  minigrid:  # pip install minigrid
    <<: *brief
    env: minigrid:MiniGrid-Empty-5x5-v0
    wrappers: [minigrid.wrappers.ImgObsWrapper]
    steps: 5_000
    agents: [random, dqn, sb3-ppo]

  atari:  # pip install ale-py opencv-python-headless
    <<: *brief
    env: ale_py:BreakoutNoFrameskip-v4
    wrappers: [stable_baselines3.common.atari_wrappers.AtariWrapper]
    steps: 4_000  # frames
    agents: [random, sb3-a2c: {frame_stack: 4}]

  highway:  # pip install highway-env
    <<: *brief
    env: highway_env:highway-fast-v0
    steps: 300
    agents: [random, dqn]

  flappy-bird:  # pip install flappy-bird-gymnasium
    <<: *brief
    env: flappy_bird_gymnasium:FlappyBird-v0
    env_kwargs: {use_lidar: false}
    steps: 10_000
    agents: [random, dqn]

  mujoco:  # pip install 'gymnasium[mujoco]'
    <<: *brief
    env: InvertedPendulum-v5
    steps: 5_000
    agents: [random, sb3-ppo: {normalize: true}]

  two-objectives:  # pip install mo-gymnasium
    <<: *brief
    env: mo_gymnasium:deep-sea-treasure-v0
    wrappers: [mo_gymnasium.wrappers.LinearReward]
    steps: 5_000
    agents: [random, q-learning, dqn]
