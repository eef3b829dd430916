# `make run` trains these matchups. docs/matchups.md explains the keys.
seeds: 10
baseline: sb3-dqn

# dqn and sb3-dqn share these settings through a YAML anchor, so that the comparison is fair.
x-near-goal: &near-goal {gamma: 0.9, n_steps: 1}

agents:
  textbook-dqn: {use: dqn, preset: textbook}

matchups:
  # Two cells look alike but need opposite moves. No greedy policy can score above 0.394.
  corridor:
    env: zoo/AliasedCorridor-v0
    steps: 5_000
    agents:
      - random
      - monte-carlo
      - q-learning
      - reinforce
      - dqn: *near-goal
      - sb3-dqn: *near-goal
      - value-iteration

  gridworld:
    env: zoo/GridWorld-v0
    env_kwargs:
      slip: 0.1
      map: |
        ...#..G
        .#.#...
        S#...#.
        .....#P
    max_episode_steps: 100
    steps: 10_000
    agents:
      - random
      - monte-carlo
      - sarsa
      - expected-sarsa
      - q-learning
      - double-q-learning
      - dqn
      - policy-iteration

  # Q-learning finds the shortest path, along the edge. SARSA learns a safer one, because its
  # values include its own exploration.
  cliff:
    env: CliffWalking-v1
    max_episode_steps: 200
    steps: 20_000
    agents:
      - q-learning
      - sarsa
      - expected-sarsa
      - double-q-learning
      - dqn

  # What do double targets, a dueling network and prioritised replay each add to textbook DQN?
  cartpole:
    env: CartPole-v1
    steps: 50_000
    seeds: 5
    reference: 500
    agents:
      - textbook-dqn
      - double: {use: textbook-dqn, double: true}
      - dueling: {use: textbook-dqn, dueling: true}
      - per: {use: textbook-dqn, per: true}
      - all-three: {use: textbook-dqn, double: true, dueling: true, per: true}
      - dqn  # all three, and further additions: see docs/dqn.md
