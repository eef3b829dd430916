"""What to tell a user whose settings have a key that the algorithm does not take."""

WRAPPER = "Use a Gymnasium wrapper under 'wrappers' instead."
HER_KEYWORD = "Write 'replay_buffer_class: HerReplayBuffer', and put it in 'replay_buffer_kwargs'."
HER_OBSOLETE = "SB3's hindsight replay no longer has it. Remove it."
LOGGING = "It only concerns SB3's logs, which zoo replaces with gauges. Remove it."
BUDGET = "The budget is the matchup's 'steps', which counts any frames that a wrapper skips."

# Keys of RL Baselines3 Zoo's files, and keywords of SB3 that the host has its own way to set.
ADVICE_BY_KEY = {
    "n_timesteps": BUDGET,
    "total_timesteps": BUDGET,
    "env_wrapper": "Rename it to 'wrappers', which takes the same list.",
    "env_kwargs": "It belongs to the matchup. Move it out, beside 'env'.",
    "eval_env_kwargs": "It belongs to the matchup. Move it out, beside 'env'.",
    "vec_env_wrapper": f"'normalize' gives VecNormalize and 'frame_stack' VecFrameStack. {WRAPPER}",
    "callback": "zoo scores and stores the policy itself. Remove it, or pass it to `learn` in a "
    "subclass that you name as the 'algorithm' of 'sb3'.",
    "monitor_kwargs": "To score by an entry of `info`, set the matchup's 'score'. Remove it.",
    "model_class": "Name the class as the 'algorithm' of 'sb3'.",
    "n_sampled_goal": HER_KEYWORD,
    "goal_selection_strategy": HER_KEYWORD,
    "online_sampling": HER_OBSOLETE,
    "max_episode_length": "The episode limit is the matchup's 'max_episode_steps'.",
    "env": "It is set by zoo, from the matchup's 'env'. Remove it.",
    "seed": "It is set by zoo, from the matchup's 'seeds'. Remove it.",
    "_init_setup_model": "It is set by zoo. Remove it.",
    "verbose": LOGGING,
    "tensorboard_log": LOGGING,
    "stats_window_size": LOGGING,
}

# Valid settings of some algorithm, which must not be reported as misspellings of a similar name.
SETTINGS = frozenset(
    """
    action_noise alive_bonus_offset batch_size buffer_size cg_damping cg_max_steps clip_range
    clip_range_vf delta_std ent_coef exploration_final_eps exploration_fraction
    exploration_initial_eps gae_lambda gamma gradient_steps learning_rate_decay learning_starts
    line_search_max_iter line_search_shrinking_factor max_grad_norm n_critic_updates n_delta
    n_epochs n_eval_episodes n_steps n_top noise_std noise_type normalize_advantage
    optimize_memory_usage policy_delay replay_buffer_class replay_buffer_kwargs rms_prop_eps
    rollout_buffer_class rollout_buffer_kwargs sde_sample_freq sub_sampling_factor target_entropy
    target_kl target_noise_clip target_policy_noise target_update_interval tau
    top_quantiles_to_drop_per_net train_freq use_rms_prop use_sde use_sde_at_warmup vf_coef
    zero_policy
    """.split()  # noqa: SIM905
)
POLICY_KEYWORDS = frozenset(
    """
    activation_fn enable_critic_lstm features_extractor_class features_extractor_kwargs
    log_std_init lstm_hidden_size n_critics n_lstm_layers n_quantiles normalize_images
    optimizer_class optimizer_kwargs ortho_init share_features_extractor use_expln
    """.split()  # noqa: SIM905
)


def hint_for(name: str) -> str | None:
    """Advice for a key that the algorithm does not take, or None if it may be a misspelling."""
    if name in SETTINGS:
        return "It is a setting of other algorithms. Remove it."
    if name in POLICY_KEYWORDS:
        return "It is a setting of the policy. Move it into 'policy_kwargs'."
    return ADVICE_BY_KEY.get(name)
