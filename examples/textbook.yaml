# Experiments from Sutton and Barto, Reinforcement Learning: An Introduction (second edition).
#   zoo run examples/textbook.yaml
#   zoo export examples/results/textbook --curves --format csv    # for the book's figures
seeds: 100

x-online: &online {metric: online, eval_episodes: 1, final_episodes: 10}
x-cliff: &cliff {alpha: 0.5, epsilon: 0.1, gamma: 1}
x-bias: &bias {alpha: 0.1, epsilon: 0.1, gamma: 1}
x-car: &car {epsilon: 0, gamma: 1, features: {kind: tiles, tilings: 8, bins: 8}}

agents:
  mc 0.03: {use: mc-prediction, alpha: 0.03, first_visit: false, initial_value: 0.5}

matchups:
  # Example 6.2: TD(0) beats constant-α Monte Carlo.
  random-walk:
    env: zoo/RandomWalk-v0
    predict: random
    episodes: 100
    metric: auc
    baseline: mc 0.03
    agents:
      - td 0.05: {use: td-prediction, alpha: 0.05, initial_value: 0.5}
      - td 0.1: {use: td-prediction, alpha: 0.1, initial_value: 0.5}
      - mc 0.01: {use: mc 0.03, alpha: 0.01}

  # Figures 7.2 and 12.6, each method near its best α: an intermediate n or λ beats both extremes.
  long-random-walk:
    env: zoo/RandomWalk-v0
    env_kwargs: {states: 19, left_reward: -1}
    max_episode_steps: 10_000
    predict: random
    episodes: 10
    metric: auc
    baseline: {1-step: {use: td-prediction, alpha: 0.8}}
    agents:
      - 4-step: {use: td-prediction, n_steps: 4, alpha: 0.4}
      - 64-step: {use: td-prediction, n_steps: 64, alpha: 0.05}
      - TD(0.8): {use: td-prediction, trace_decay: 0.8, alpha: 0.3, traces: accumulating}

  # Example 6.5: after 8,000 steps the path is near the shortest, which has 15 steps.
  windy-gridworld:
    env: zoo/WindyGridWorld-v0
    max_episode_steps: 10_000
    steps: 8_000
    <<: *online
    baseline: {sarsa: *cliff}
    agents:
      - sarsa(0.8): {use: sarsa, <<: *cliff, trace_decay: 0.8}

  # Example 6.6 and figure 6.3: Q-learning learns the best path, but falls off the cliff while exploring.
  cliff:
    env: CliffWalking-v1
    max_episode_steps: 200
    steps: 100_000
    <<: *online
    baseline: {q-learning: *cliff}
    agents:
      - sarsa: *cliff
      - expected-sarsa: *cliff

  # Example 6.7: the score is the fraction of episodes that go left. ε-greedy can at best reach 0.05.
  maximisation-bias:
    env: zoo/MaximisationBias-v0
    action_masks: true
    max_episode_steps: 2
    score: {info: left, goal: min}
    episodes: 300
    <<: *online
    baseline: {q-learning: *bias}
    agents:
      - double-q-learning: *bias

  # Examples 5.1 and 5.4, over all states: weighted importance sampling beats ordinary.
  blackjack-prediction:
    env: Blackjack-v1
    max_episode_steps: 30
    predict: {policy: textbook_policies.stick_on_twenty, behaviour: random}
    episodes: 10_000
    baseline: {ordinary: {use: mc-prediction, importance: ordinary}}
    agents:
      - weighted: {use: mc-prediction, importance: weighted}

  # Example 5.3, with ε-greedy exploration in place of exploring starts.
  blackjack-control:
    env: Blackjack-v1
    max_episode_steps: 30
    episodes: 500_000
    baseline: random
    agents:
      - monte-carlo: {gamma: 1, alpha: {decay: visits}, epsilon: 0.1}
      - off-policy: {use: monte-carlo, gamma: 1, off_policy: weighted, epsilon: 1}

  # Figures 10.2 and 10.3: semi-gradient SARSA learns faster with a larger α, and with 8-step returns.
  mountain-car:
    env: MountainCar-v0
    max_episode_steps: 10_000
    episodes: 200
    <<: *online
    evaluations: 10
    final_episodes: 1
    baseline: {α 0.5: {use: sarsa, <<: *car, alpha: 0.5, n_steps: 1}}
    agents:
      - α 0.1: {use: sarsa, <<: *car, alpha: 0.1, n_steps: 1}
      - 8-step: {use: sarsa, <<: *car, alpha: 0.3, n_steps: 8}
