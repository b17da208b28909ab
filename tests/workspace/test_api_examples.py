import re
from pathlib import Path

from flipmap.models.defaults import DEFAULT_MODELS

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_examples_of_the_api_page_run_in_order(tiny_defaults, tiny_sentiment):
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    assert DEFAULT_MODELS["sentiment"] in code
    names = {}
    exec(code.replace(DEFAULT_MODELS["sentiment"], tiny_sentiment), names)
    workspace = names["workspace"]
    assert names["rows"]["text"].tolist() == names["reviews"]["text"].tolist()
    assert workspace.run(workspace.job(names["job"]).result["run"]).done == 2
    assert set(workspace.runs()["method"]) == {"search", "manual"}
