"""Every agent's training steps a second, with its defaults, on both engines and on one core.

    python benchmarks/agents.py

Each cell also gives the ratio to the nearest Stable-Baselines3 algorithm on that problem.
"""

from measuring import keep_to_one_core, records_of, speed_of

from zoo.report.formatting import duration

SIDE = 100
OPEN_FIELD = ["S" + "." * (SIDE - 1), *["." * SIDE] * (SIDE - 2), "." * (SIDE - 1) + "G"]
PROBLEMS = {
    "12 states": {"env": "zoo/GridWorld-v0", "env_kwargs": {"slip": 0.1}},
    "10,000 states": {"env": "zoo/GridWorld-v0", "env_kwargs": {"map": OPEN_FIELD, "slip": 0.1}},
    "Acrobot": {"env": "Acrobot-v1"},
}
VALUE_AGENTS = ("monte-carlo", "sarsa", "expected-sarsa", "q-learning", "double-q-learning", "dqn")
NEAREST = {
    **dict.fromkeys(("random", *VALUE_AGENTS), "sb3-dqn"),
    **dict.fromkeys(("mc-prediction", "td-prediction", "reinforce", "actor-critic"), "sb3-a2c"),
    "value-iteration": None,
    "policy-iteration": None,
    **dict.fromkeys(("sb3-dqn", "sb3-a2c", "sb3-ppo")),
}


def matchup(agent, problem):
    slow = agent == "dqn" or agent.startswith("sb3")
    settings = {"steps": 4000 if slow else 100_000, "evaluations": 1, "final_episodes": 1}
    if agent.endswith("prediction"):
        settings["predict"] = {"policy": "random", "gamma": 0.99}
    return {**PROBLEMS[problem], **settings, "max_episode_steps": 500, "agents": [agent]}


def applies(agent, problem, engine):
    needs_model = agent.endswith(("prediction", "iteration"))
    one_engine = agent.startswith("sb3") or agent.endswith("iteration")
    return not (needs_model and problem == "Acrobot") and not (one_engine and engine == "python")


def cell(found, agent, problem, engine):
    record = found.get((agent, problem, engine))
    if record is None:
        return "–"
    if not record["steps"]:
        return f"{duration(record['train_seconds'])} a plan"
    speed = f"{speed_of(record) / 1000:,.{1 if speed_of(record) < 1e4 else 0}f} k"
    if NEAREST[agent] is None:
        return speed
    return f"{speed} ({speed_of(record) / speed_of(found[NEAREST[agent], problem, 'auto']):,.0f}×)"


def main():
    keep_to_one_core()
    found = {}
    for engine in ("auto", "python"):
        pairs = [(a, p) for p in PROBLEMS for a in NEAREST if applies(a, p, engine)]
        matchups = {str(i): matchup(*pair) for i, pair in enumerate(pairs)}
        for record in records_of({"seeds": 1, "matchups": matchups}, engine):
            found[*pairs[int(record["matchup"])], engine] = record
    columns = [(problem, engine) for problem in PROBLEMS for engine in ("auto", "python")]
    print("| agent |", " | ".join(f"{problem}, {engine}" for problem, engine in columns), "|")
    print("| :-- " + "| --: " * len(columns) + "|")
    for agent in NEAREST:
        print(f"| {agent} |", " | ".join(cell(found, agent, *column) for column in columns), "|")


if __name__ == "__main__":
    main()
