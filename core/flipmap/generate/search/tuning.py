"""The numbers that tune the search. A change to one changes results: raise `MethodInfo.version` with it.

A margin is the target's log-odds against its best rival. Awkwardness and priors are in nats.
"""

SHORT_WORDS = 40  # A longer text is edited passage by passage.
PASSAGE_WORDS = 26
SHORT_BUDGET = 400  # Default classifier calls for a row.
LONG_BUDGET = 1000
BLACK_BOX_BUDGET = 8000
MEANING_BUDGET_FACTOR = 3

# Margins.
INT8_ERROR = 0.4  # A flip below this is scored again in float32.
BARE_FLIP_MARGIN = 0.1  # The margin of a flip that the scores alone would not make.
BAR_STEP = 1.0  # How far above a lead that the model turned down its threshold is guessed to be.
SURE_MARGIN = 2.5  # A pair's second text aims for this, within `SURE_STEPS` or `SURE_TOKENS` borrowed.
WEAK_MARGIN = 2.0  # A first edit that flips by less gets more batches.
CONFIDENT_MARGIN = 3.3  # Ends the search at once.
AMPLE_MARGIN = 4.5  # More makes a flip no better.
OPINIONATED_MARGIN = -4.0  # The aim `meaning` edits the sentences below this, until it is `CONVINCED_MARGIN`.
CONVINCED_MARGIN = 3.0

# A proposal's prior is the masked language model's log probability, plus these.
LIKENESS_WEIGHT = 6.0
SALIENCY_WEIGHT = 2.0
GRADIENT_WEIGHT = 1.5
PROBE_WEIGHT = 16.0
EXTRA_TOKEN_PENALTY = 1.5
FAVOURED_BONUS = 3.0  # For a word of the pair's other text, or one that marks the target out.
DELETION_PRIOR = -1.0
RULE_PRIOR = 2.0
PRIOR_NOISE = 0.2
LEAST_LOG_PROBABILITY = -8.5

# An edit's doubt, which is added to what the fluency model makes of it.
USUAL_SURPRISE = 5.0
ALIKE_CREDIT = 3.0
OPPOSITE_CREDIT = 3.0
NOVELTY_WEIGHT = 0.5
BROKEN_RULE_DOUBT = 6.0
SEAM_WEIGHT = 1.3

# How much one step tries.
OPPOSITES_KEPT = 3
FAVOURED_WORDS = 12
PLACES_TRIED = 6
BRIEF_PLACES = 2
FILLS_ASKED = 150
FILLS_KEPT = 12
FILLS_PROBED = 60
TWO_WORD_EDITS = 4  # Places, and edits at each.
LONGEST_DELETION = 6
BATCH_SIZE = 12
# For a short text: a batch's size, the batches for a first edit, and those for a later edit or a weak flip.
NEURAL_BATCHES = 4, 6, 3  # A transformer's calls are dear, so the search looks up sooner.
BLACK_BOX_BATCHES = 12, 2, 2
FLUENCY_READS = 5
WHOLE_TEXT_SCORES = 3

# Borrowing.
DONORS_TRIED = 20  # For each sentence.
SPLICED_SENTENCES = 3
SPLICE_BATCHES = 4
MOST_BORROWINGS = 4
TELLING_WEIGHT = 1.0  # Tokens that a splice moves up the queue for its words of the target's.
SHORT_BORROWING = 6  # Tokens.
SMALL_BORROWING = 3.5  # A costlier one is compared with what word edits give in the next steps.
STEPS_AFTER_BORROWING = 3
RIVAL_LABELS = 5
PLAIN_FLIP_MARGIN = 1.2  # For intents and topics, the aim `meaning` asks for this margin,
PLAIN_LEAD = 0.05  # and this lead in the encoder's cosine.

# The beam.
STRICT_STALLS = 2  # After these, edits may break the rules of grammar.
MAX_STEPS = 40
SURE_STEPS = 3
SURE_TOKENS = 4
SECOND_PARENT_SHARE = 0.8  # Of the best first edit's score, for another to be built on too.
PATIENCE = 3  # Steps that gain less than `LEAST_GAIN`.
LEAST_GAIN = 0.02
PAYOFF_WEIGHT = 4.0  # Favours the places where edits have gained.
PRIOR_WEIGHT = 0.1
REPEAT_DISCOUNT = 0.7  # For each further edit of one word.
SECOND_EDIT_SHARE = 0.4  # Of the best edit's gain, for another to be made with it.
NEXT_EDIT_COST = 1.3

# Ranking drafts. The first two are the awkwardness of one edit.
NATURAL_AWKWARDNESS = 4.5
BROKEN_AWKWARDNESS = 7.0
TOKENS_PER_NAT = 0.12
TOKENS_PER_BROKEN_NAT = 0.8
GARBLE_TOKENS = 4.0
TOKENS_PER_MARGIN = 0.25
MARGIN_PER_NAT = 0.3
FIRST_TEXT_STRICTNESS = 1.8  # A premise is most easily flipped by damaging it.

NEARNESS_WEIGHT = 10.0  # For bare labels: margin for each unit of cosine.
FAMILIAR_SHARE = 0.005  # Of the data's rows, for a distressing word to count as its own.

POLAR_SHARE = 0.78  # Of the strongest word's margin, for the aim `meaning` to replace a word.
SENTENCE_STEPS = 2
SENTENCE_TOKENS = 3
PRUNE_READS = 3
PRUNE_GROUPS = 12
NEAR_MISSES = 3
