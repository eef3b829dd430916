# Classic control with every parameter at its default: the figures in docs/figures.md.
seeds: 20

matchups:
  mountain-car:
    env: MountainCar-v0
    steps: 200_000
    agents: [sarsa, q-learning, actor-critic]
  cartpole:
    env: CartPole-v1
    steps: 300_000
    agents: [sarsa, reinforce, actor-critic]
  pendulum:
    env: Pendulum-v1
    steps: 300_000
    agents: [actor-critic, reinforce, random]
