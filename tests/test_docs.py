import re
from pathlib import Path

import sodagen

ROOT = Path(__file__).parents[1]


def test_the_readmes_excerpt_is_real_output():
    excerpt = re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    output = sodagen.suite(ROOT / "examples" / "orders.csv", no_llm=True).yaml
    assert [line for line in excerpt.splitlines() if line not in output.splitlines()] == []


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
