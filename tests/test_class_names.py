import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_of_the_product_share_a_name():
    files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("pages/**/*.py")]
    names = Counter(
        name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))
    )
    assert names["Workspace"] == 1
    assert [name for name, count in names.items() if count > 1] == []
