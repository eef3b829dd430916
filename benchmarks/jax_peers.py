"""The peers that need JAX, which has an environment of its own: see docs/speed.md.

Each line of input is JSON, `[function, arguments]`, and is answered with steps a second. The
process stays, so that each workload is compiled once, before its clock starts.
"""

import contextlib
import functools
import json
import sys
import time

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

# rejax draws each batch by ranking its whole buffer, so one as large as zoo's would cripple it.
REJAX_BUFFER = 10_000
SEEDS, STRETCH = 64, 1000  # Q-learning's runs side by side, and its steps for each draw of numbers


def seconds_of(compiled, seed):
    key = jax.random.PRNGKey(seed)
    began = time.perf_counter()
    jax.block_until_ready(compiled(key))
    return time.perf_counter() - began


def ahead_of_time(function):
    return jax.jit(function).lower(jax.random.PRNGKey(0)).compile()


def tables_of(env):
    """Cumulative chance, next state, reward and termination, each as [state, action, outcome]."""
    model = env.unwrapped.P
    most = max(len(outcomes) for actions in model.values() for outcomes in actions.values())
    table = np.zeros((env.observation_space.n, env.action_space.n, most, 4), np.float32)
    for state, actions in model.items():
        for action, outcomes in actions.items():
            table[state, action, : len(outcomes)] = outcomes
    chance, following, reward, terminated = np.moveaxis(table, -1, 0)
    columns = chance.cumsum(-1)[..., :-1], following.astype(np.int32), reward, terminated > 0
    return map(jnp.asarray, columns)


@functools.cache
def compiled_q_learning(env_id, stretches, alpha, gamma, epsilon):
    env = gymnasium.make(env_id)
    start, limit, n_actions = env.reset()[0], env.spec.max_episode_steps, int(env.action_space.n)
    thresholds, followers, rewards, terminations = tables_of(env)

    def step(carried, draws):
        q, state, length = carried
        explores = draws[0] < epsilon
        # One draw serves for both choices, and ties go to the first action, which is quickest.
        random_action = (draws[0] * (n_actions / epsilon)).astype(jnp.int32)
        action = jnp.where(explores, jnp.minimum(random_action, n_actions - 1), q[state].argmax())
        outcome = state, action, (thresholds[state, action] <= draws[1]).sum()
        following, terminated = followers[outcome], terminations[outcome]
        target = rewards[outcome] + gamma * ~terminated * q[following].max()
        q = q.at[state, action].add(alpha * (target - q[state, action]))
        over = terminated | (length + 1 == limit)
        return (q, jnp.where(over, start, following), jnp.where(over, 0, length + 1)), None

    def stretch(carried, key):
        draws = jax.random.uniform(key, (STRETCH, SEEDS, 2))
        return jax.lax.scan(jax.vmap(step), carried, draws)

    def train(key):
        q = jnp.zeros((SEEDS, env.observation_space.n, n_actions))
        carried = q, jnp.full(SEEDS, start, jnp.int32), jnp.zeros(SEEDS, jnp.int32)
        return jax.lax.scan(stretch, carried, jax.random.split(key, stretches))[0]

    return ahead_of_time(train)


def q_learning(env_id, steps, seed, settings):
    """`scan` over steps and `vmap` over seeds. The steps of all seeds count."""
    stretches = steps // (SEEDS * STRETCH)
    compiled = compiled_q_learning(env_id, stretches, **settings)
    return stretches * SEEDS * STRETCH / seconds_of(compiled, seed)


@functools.cache
def compiled_rejax(env_id, steps, settings_as_json):
    from rejax import DQN

    settings = json.loads(settings_as_json)
    algorithm = DQN.create(
        env=env_id,
        agent_kwargs={"activation": "relu"},
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=settings["train_freq"],
        num_epochs=settings["gradient_steps"],
        buffer_size=REJAX_BUFFER,
        # It compares this with the steps before a round, where the others take those after it.
        fill_buffer=settings["learning_starts"] - settings["train_freq"],
        batch_size=settings["batch_size"],
        learning_rate=settings["learning_rate"],
        target_update_freq=settings["target_update_interval"],
        polyak=0.0,
        ddqn=False,
        max_grad_norm=10.0,
        exploration_fraction=settings["exploration_fraction"],
        eps_end=settings["exploration_final_eps"],
    )
    agent = algorithm.agent.clone(hidden_layer_sizes=tuple(settings["net_arch"]))
    algorithm = algorithm.replace(agent=agent, eval_callback=lambda *_: 0)
    return ahead_of_time(lambda key: algorithm.train(key)[0].q_ts.params)


def rejax_dqn(env_id, steps, seed, settings):
    """It steps `train_freq` environments at once, where the others step one that many times."""
    steps -= steps % settings["train_freq"]
    return steps / seconds_of(compiled_rejax(env_id, steps, json.dumps(settings)), seed)


def sbx_dqn(env_id, steps, seed, settings):
    from sbx import DQN
    from stable_baselines3.common.logger import Logger

    policy = {"net_arch": settings.pop("net_arch")}
    model = DQN("MlpPolicy", env_id, policy_kwargs=policy, seed=seed, **settings)
    model.set_logger(Logger(None, []))
    model.learn(settings["learning_starts"] + 2 * settings["train_freq"])  # which compiles
    began = time.perf_counter()
    model.learn(steps)
    return model.num_timesteps / (time.perf_counter() - began)


PEERS = {"JAX": q_learning, "rejax": rejax_dqn, "SBX": sbx_dqn}

if __name__ == "__main__":
    for line in sys.stdin:
        name, arguments = json.loads(line)
        with contextlib.redirect_stdout(sys.stderr):
            speed = PEERS[name](*arguments)
        print(speed, flush=True)
