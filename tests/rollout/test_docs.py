import pytest

from tests.support.documented import run_page


@pytest.mark.parametrize(
    ("page", "printed"),
    [("docs/decisions.md", "NO-GO"), ("docs/rollout.md", "✓ Rollback rehearsed")],
)
def test_the_documented_commands_work(tmp_path, page, printed):
    assert printed in run_page(page, tmp_path)
