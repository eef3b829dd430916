"""The classic value methods of Sutton and Barto (2018), over tables or features."""

from zoo import Agent, hookimpl
from zoo_classic.double_q_learning import DoubleQLearning
from zoo_classic.expected_sarsa import ExpectedSarsa
from zoo_classic.monte_carlo import MonteCarlo
from zoo_classic.monte_carlo_prediction import MonteCarloPrediction
from zoo_classic.q_learning import QLearning
from zoo_classic.sarsa import Sarsa
from zoo_classic.td_prediction import TDPrediction


@hookimpl
def zoo_agents() -> dict[str, type[Agent]]:
    return {
        "monte-carlo": MonteCarlo,
        "sarsa": Sarsa,
        "expected-sarsa": ExpectedSarsa,
        "q-learning": QLearning,
        "double-q-learning": DoubleQLearning,
        "mc-prediction": MonteCarloPrediction,
        "td-prediction": TDPrediction,
    }
