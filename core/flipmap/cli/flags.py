"""The usage text of the arguments that commands share."""

READING = """
    reading the data:
    --text COL         the column of the text (the first of a pair), or several to join: A,B
    --pair COL         the column of the second text
    --label COL        the column of the label, or a file with one label a line
    --label-names A,B  names for integer labels, or entries old=new
    --votes COL,COL    the column(s) of annotators' votes
    --no-header        the first row is data; columns are numbered from 1
    --encoding NAME    of a file that is not Unicode, such as gbk or cp1251
    --split NAME       a sheet, a part of a JSON file, or a value of the split column
    --class NAME       NAME against "not NAME", for multi-label data and models
    --sample N         N seeded rows, stratified by label
    --limit N          the first N rows
    """
DATA = "data DATA  a file, a known dataset, or a name given with `add`" + READING
RUN = "run_id RUN  a run's id or name, as `flipmap runs` lists them"
SEED = "--seed S  of all that is random [default: 0]"
OUT = "--out TABLE  write .csv, .jsonl or .parquet"
CLUSTER = """
    --ray ADDRESS  spread the work over a Ray cluster, or `local`
    --workers N    Ray workers (default: one per GPU)
    """
CAPS = """
    --max-requests N  stop before more LLM requests
    --max-tokens N    stop before more LLM tokens
    """
ESTIMATE = "--estimate  only show the LLM requests and tokens"
LLM_URL = "--llm-url URL  its server: the only one that gets FLIPMAP_LLM_API_KEY"
PROMPTING = """
    --model-url URL  the OpenAI-compatible server of --model llm:NAME (key: FLIPMAP_MODEL_API_KEY)
    --model-prompt PROMPT_FILE  that of llm:NAME, with {text}; or zero-shot:MODEL's hypothesis, with {label}
    """
_MODEL = (
    "--model M  a Hugging Face id or folder, or linear:DATA, linear-reversed:DATA, sklearn:FILE[,FILE], "
    "spacy:FOLDER, setfit:MODEL, python:module:name, llm:NAME or zero-shot:MODEL"
)
OPTIONAL_MODEL = f"""
    {_MODEL}
    --model-labels A,B  names for the model's outputs, in its order
    --class NAME        NAME against "not NAME", for multi-label data and models
    {PROMPTING}{CAPS}{ESTIMATE}
    """
MODEL = OPTIONAL_MODEL.replace(_MODEL, f"{_MODEL} [required]")
BASELINE = """
    --baseline M0       an earlier model to compare with
    --baseline-url URL  the OpenAI-compatible server of --baseline llm:NAME (key: FLIPMAP_BASELINE_API_KEY)
    --baseline-prompt PROMPT_FILE  as --model-prompt, for the baseline
    """
GATE = BASELINE + "--junit FILE.xml  also write JUnit XML, for a CI service"
POLICY = """
    the decision that you ship:
    --policy FILE           a TOML file with these settings, floors, tests and accepted findings
    --metric NAME           accuracy, macro_f1, or f1, precision, recall or average_precision:LABEL
    --threshold LABEL=P...  answer LABEL from this probability on
    --min-confidence P      below it, the model hands the text to a person
    --unknown LABEL         rows with this gold label fit no class, and should be handed off
    --groups COL,COL        compare false alarms and misses between their values
    --suite FILE...         a suite to run as a check
    --tolerance P           the largest fall that a gate may miss (default: 0.05)
    """
TRUST = """
    --keep-garbled  also take flips that read badly
    --trust-judge   also take the verdicts of a judge that failed its check
    """
SCOPE = """
    --edit {text,pair,both}  default: pair, where there is one
    --target LABEL|all       default: the model's second choice
    """
