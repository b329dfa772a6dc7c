import pytest

from cell_lab.bench.__main__ import main
from cell_lab.bench.workbench import Figure


@pytest.mark.parametrize(
    ("figure", "judgement"),
    [
        (Figure("", 25, "s", ("peer", 100), faster=2), ["4× faster", "2× faster", "yes"]),
        (Figure("", 80, "s", ("peer", 100), faster=2), ["1.2× faster", "2× faster", "**no**"]),
        (Figure("", 30, "s", ("peer", 10), at_most=2), ["3×", "at most 2×", "**no**"]),
        (Figure("", 0.3, "s", at_most=0.5), ["", "at most 0.5 s", "yes"]),
        (Figure("", 0.3, "s"), ["", "", ""]),
    ],
)
def test_a_figure_is_judged_by_its_target(figure, judgement):
    assert figure.cells()[3:] == judgement


def test_a_row_chosen_by_name_is_all_that_runs(capsys):
    main(["bus"])
    _, _, *lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4
    assert all(line.startswith("| bus |") and "bare pyzmq" in line for line in lines)
