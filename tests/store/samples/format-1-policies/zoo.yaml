seeds: 1
plugins: [panel.py]
x-brief: &brief {steps: 64, evaluations: 1, final_episodes: 1}
matchups:
  panel:
    <<: *brief
    env: Panel-v0
    agents:
      - sb3-ppo: {net_arch: [4], n_steps: 64}
      - mode: {use: sb3, n_steps: 64, net_arch: [4], deterministic: true}
      - sb3-dqn: {net_arch: [4]}
  pole:
    <<: *brief
    env: CartPole-v1
    wrappers:
      - gymnasium.wrappers.NormalizeObservation
      - gymnasium.wrappers.TimeLimit: {max_episode_steps: 99}
    agents: [reinforce: {net_arch: [4]}]
