"""Trains an agent for its budget, and scores it at each point of the learning curve."""

import contextlib
import math
from collections.abc import Callable
from statistics import fmean

import numpy as np

from zoo.compiler import call, is_lowered, lower
from zoo.engine.evaluation import exact
from zoo.engine.evaluation.policy_maps import map_of
from zoo.engine.evaluation.scoring import FINAL, Diverged, Scorer
from zoo.engine.gauge_readings import GaugeReadings
from zoo.engine.loop import train
from zoo.engine.offline import replay_dataset
from zoo.engine.real_envs import RealEnv
from zoo.engine.run_envs import RunEnvs
from zoo.engine.self_training_envs import EnvProvider
from zoo.engine.stand_ins.check_after_run import verify_stand_ins
from zoo.engine.stopwatch import Stopwatch
from zoo.environments.budget_counting import BudgetSpent
from zoo.interface.agent import Agent, Planner, SelfTrainingAgent
from zoo.records.result import Point, PolicyMap, Result


class Training:
    """`points` are the amounts of the budget at which the policy is scored."""

    def __init__(
        self,
        envs: RunEnvs,
        agent: Agent,
        scorer: Scorer,
        readings: GaugeReadings,
        report: Callable[[float], None],
    ) -> None:
        self.envs, self.agent, self.report, self.counter = envs, agent, report, envs.counter
        self.scorer, self.readings = scorer, readings
        budget, points = envs.spec.budget.amount, envs.spec.evaluations
        self.points = sorted({-(-budget * i // points) for i in range(1, points + 1)})
        self.curve: list[Point] = []
        self.final_cut = self.total_at_last_point = 0.0
        self.engine = "python"
        self.clock = Stopwatch()  # of training alone, without compiling and scoring

    def learn(self) -> Result:
        envs, counter, scorer = self.envs, self.counter, self.scorer
        if envs.spec.handling.one_instance and not (envs.spec.dataset or scorer.reported.exact):
            envs.between_episodes = self.score_due_points
        with contextlib.suppress(BudgetSpent):
            if envs.spec.dataset:
                self.learn_offline()
            elif isinstance(self.agent, SelfTrainingAgent):
                self.let_agent_train(self.agent)
            else:
                self.interact()
        while len(self.curve) < len(self.points):
            self.score()
        if not math.isfinite(counter.total):
            raise Diverged(f"the training episodes' scores add up to {counter.total}")
        verify_stand_ins(envs, self.agent, bool(scorer.deterministic))

        has_optimum = envs.model is not None and not envs.spec.prediction
        return Result(
            steps=counter.steps,
            episodes=counter.episodes,
            final=self.curve[-1].score,
            auc=fmean(point.score for point in self.curve),
            online=self.online(counter.total, counter.episodes),
            exact=scorer.reported.exact,
            optimum=envs.require_stand_ins().optimum if has_optimum else None,
            training_cut=counter.cut / counter.episodes if counter.episodes else None,
            final_cut=self.final_cut,
            engine=self.engine,
            observation_form=envs.observations.form.value,
            action_form=envs.actions.form.value,
            deterministic=scorer.deterministic,
            set_aside=envs.set_aside(),
            out_of_bounds=envs.out_of_bounds(),
            train_seconds=self.curve[-1].seconds,
            curve=self.curve,
            gauges=self.readings.by_name(),
            policy_map=self.policy_map(scorer.reported.policy),
        )

    def policy_map(self, policy: exact.Stationary | exact.Planned | None) -> PolicyMap | None:
        model, horizon = self.envs.model, self.envs.spec.eval_env.max_episode_steps
        return map_of(model, policy, horizon) if model and policy else None

    def online(self, total: float, episodes: int) -> float | None:
        """The mean score of training episodes, unless the agent has abandoned one.

        An abandoned episode's score is not comparable, and leaving it out would bias the mean.
        """
        return total / episodes if episodes and not self.counter.abandoned else None

    def interact(self) -> None:
        """Run the training loop from one point of the curve to the next."""
        with self.clock.paused():
            env = self.envs.training_env(self.agent)
        self.engine = "compiled" if is_lowered(env) else "python"
        agent, observation = self.envs.called_directly(self.agent, env), env.reset()
        for point in self.points:
            observation = call(train, agent, env, observation, point)
            self.score_if_due()

    def let_agent_train(self, agent: SelfTrainingAgent) -> None:
        """Give the agent an environment, whose `step` does the scoring."""

        def make(number: int) -> RealEnv:
            with self.clock.paused():
                return self.envs.real_training_env(number)

        provider = EnvProvider(make, self.envs.task, self.score_if_due)
        with contextlib.suppress(BudgetSpent):
            agent.train(provider.envs(1)[0])
        if provider.error_seen:
            raise provider.error_seen

    def learn_offline(self) -> None:
        with self.clock.paused():
            dataset = self.envs.dataset()
        allow_twins = self.envs.allow_twins and self.envs.unwrapped
        if allow_twins and is_lowered(self.agent) and is_lowered(dataset):
            self.engine = "compiled"
            lower(self.counter)
        for point in self.points:
            call(replay_dataset, self.agent, dataset, self.counter, point)
            self.score_if_due()

    def score_if_due(self) -> None:
        """If the training environment also scores, that has to wait for the episode's end."""
        if self.counter.spent >= self.points[-1]:
            raise BudgetSpent
        if not self.envs.between_episodes:
            self.score_due_points()

    def score_due_points(self) -> None:
        """The last point is left out: it waits until the agent has learned from the last step."""
        while self.counter.spent >= self.points[len(self.curve)] < self.points[-1]:
            self.score()

    def score(self) -> None:
        """Add the next point to the curve. The last one is `final`."""
        counter, number = self.counter, len(self.curve) + 1
        with self.clock.paused():
            point = FINAL if number == len(self.points) else number
            self.readings.read()
            score, self.final_cut = self.scorer.score(point)
            self.readings.discard()  # the values that were logged while scoring
            ended = counter.episodes - (self.curve[-1].episodes if self.curve else 0)
            online = self.online(counter.total - self.total_at_last_point, ended)
            self.total_at_last_point = counter.total
            self.curve.append(
                Point(counter.steps, counter.episodes, self.clock.seconds, score, online)
            )
            self.report(number / len(self.points))

    def plan(self, planner: Planner) -> Result:
        """A planner takes no steps: all three of its scores are its plan's expected return."""
        model = self.envs.require_stand_ins().require_model()
        horizon = self.envs.spec.env.max_episode_steps
        actions = np.zeros((horizon, model.n_states), np.int32)
        planner.plan(model, actions)
        seconds = self.clock.seconds
        if actions.min() < 0 or actions.max() >= model.n_actions:
            raise ValueError("the plan has an action outside the action space")
        policy = exact.Planned(actions)
        score, cut = exact.expected_return(model, policy, horizon)
        self.readings.read()
        return Result(
            final=score,
            auc=score,
            online=None if self.envs.spec.held_out else score,
            exact=True,
            optimum=self.envs.require_stand_ins().optimum,
            training_cut=cut,
            final_cut=cut,
            engine="compiled" if is_lowered(planner) else "python",
            train_seconds=seconds,
            curve=[Point(0, 0, seconds, score, score)],
            gauges=self.readings.by_name(),
            policy_map=self.policy_map(policy),
        )
