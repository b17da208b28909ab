"""The numbers that tune the search. A change to one changes results: raise `MethodInfo.version` with it.

A margin is the target's log-odds against its best rival. Awkwardness and priors are in nats.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    short_words: int = 40  # A longer text is edited passage by passage.
    passage_words: int = 26
    short_budget: int = 400  # Default classifier calls for a row.
    long_budget: int = 1000
    black_box_budget: int = 8000
    meaning_factor: int = 3

    # Margins.
    int8_error: float = 0.4  # A flip below this is scored again in float32.
    bare_flip: float = 0.1  # The margin of a flip that the scores alone would not make.
    bar_step: float = 1.0  # How far above a lead that the model turned down its threshold is guessed to be.
    sure: float = 2.5  # A pair's second text aims for this, within `sure_steps` or `sure_tokens` borrowed.
    weak: float = 2.0  # A first edit that flips by less gets `extra_batches`.
    confident: float = 3.3  # Ends the search at once.
    ample: float = 4.5  # More makes a flip no better.
    opinionated: float = -4.0  # The aim `meaning` edits the sentences below this, until it is `convinced`.
    convinced: float = 3.0

    # A proposal's prior is the masked language model's log probability, plus these.
    likeness_weight: float = 6.0
    saliency_weight: float = 2.0
    gradient_weight: float = 1.5
    probe_weight: float = 16.0
    extra_token_penalty: float = 1.5
    favoured_bonus: float = 3.0  # For a word of the pair's other text, or one that marks the target out.
    deletion_prior: float = -1.0
    rule_prior: float = 2.0
    prior_noise: float = 0.2
    least_log_probability: float = -8.5

    # An edit's doubt, which is added to what the fluency model makes of it.
    usual_surprise: float = 5.0
    alike_credit: float = 3.0
    opposite_credit: float = 3.0
    novelty_weight: float = 0.5
    rule_broken: float = 6.0
    seam_weight: float = 1.3

    # How much one step tries.
    opposites_kept: int = 3
    favoured_words: int = 12
    places: int = 6
    brief_places: int = 2
    fills_asked: int = 150
    fills_kept: int = 12
    fills_probed: int = 60
    two_word_edits: int = 4  # Places, and edits at each.
    longest_deletion: int = 6
    batch_size: int = 12
    batches: int = 2
    extra_batches: int = 2
    fluency_reads: int = 5
    whole_text_scores: int = 3

    # Borrowing.
    donors: int = 20  # For each sentence.
    spliced_sentences: int = 3
    splice_batches: int = 4
    borrowings: int = 4
    telling_weight: float = 1.0  # Tokens that a splice moves up the queue for its words of the target's.
    short_borrowing: int = 6  # Tokens.
    small_borrowing: float = 3.5  # A costlier one is compared with what word edits give in the next steps.
    steps_after_borrowing: int = 3
    rivals: int = 5
    plain_flip: float = 1.2  # For intents and topics, the aim `meaning` asks for this margin,
    plain_lead: float = 0.05  # and this lead in the encoder's cosine.

    # The beam.
    strict_stalls: int = 2  # After these, edits may break the rules of grammar.
    max_steps: int = 40
    sure_steps: int = 3
    sure_tokens: int = 4
    second_parent_share: float = 0.8  # Of the best first edit's score, for another to be built on too.
    patience: int = 3  # Steps that gain less than `least_gain`.
    least_gain: float = 0.02
    payoff_weight: float = 4.0  # Favours the places where edits have gained.
    prior_weight: float = 0.1
    repeat_discount: float = 0.7  # For each further edit of one word.
    second_edit_share: float = 0.4  # Of the best edit's gain, for another to be made with it.
    next_edit_cost: float = 1.3

    # Ranking drafts. The first two are the awkwardness of one edit.
    natural: float = 4.5
    broken: float = 7.0
    tokens_per_nat: float = 0.12
    tokens_per_broken_nat: float = 0.8
    garble_tokens: float = 4.0
    tokens_per_margin: float = 0.25
    margin_per_nat: float = 0.3
    first_text_strictness: float = 1.8  # A premise is most easily flipped by damaging it.

    nearness_weight: float = 10.0  # For bare labels: margin for each unit of cosine.
    familiar_share: float = 0.005  # Of the data's rows, for a distressing word to count as its own.

    polar_share: float = 0.78  # Of the strongest word's margin, for the aim `meaning` to replace a word.
    sentence_steps: int = 2
    sentence_tokens: int = 3
    prune_reads: int = 3
    prune_groups: int = 12
    near_misses: int = 3


TUNING = Tuning()
