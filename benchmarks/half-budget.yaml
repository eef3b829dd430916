# Default dqn on half the budgets of examples/classic.yaml, for benchmarks/classic_board.py.
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114,
        115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129]

matchups:
  cartpole: {env: CartPole-v1, steps: 25_000, agents: [dqn]}
  mountain-car: {env: MountainCar-v0, steps: 60_000, agents: [dqn]}
  acrobot: {env: Acrobot-v1, steps: 50_000, agents: [dqn]}
