# Default dqn on half the budgets of examples/classic.yaml, for benchmarks/classic_board.py.
seeds: 30

matchups:
  cartpole: {env: CartPole-v1, steps: 25_000, agents: [dqn]}
  mountain-car: {env: MountainCar-v0, steps: 60_000, agents: [dqn]}
  acrobot: {env: Acrobot-v1, steps: 50_000, agents: [dqn]}
