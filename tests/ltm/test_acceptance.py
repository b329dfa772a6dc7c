"""Early in a lesson each word has two episodes, and owes much of its confidence to the words beside it."""

from types import SimpleNamespace

import numpy as np
import pytest

from cell_ltm.items import Item
from cell_ltm.learner import acceptance
from cell_ltm.learner.category import Category

JUDGE = SimpleNamespace(prior=np.ones(1), sights=SimpleNamespace(episodes=range(8)))


def candidate(episodes, standing, likeness):
    category = Category(0.3, np.array(episodes), np.array([likeness]), standing, standing)
    return SimpleNamespace(item=Item(number=0, examples=[]), category=category)


def confidence_beside(*others):
    names = [candidate([k, k + 3], standing=4.5, likeness=1.4) for k in range(3)]
    return acceptance.weigh(JUDGE, [*names, *others], whole=True)[0][0]


def test_a_stray_sound_costs_the_words_beside_it_nothing():
    alone = confidence_beside()
    assert alone > 0.7
    assert confidence_beside(candidate([6, 7], standing=0.6, likeness=-0.7)) == pytest.approx(alone, abs=0.01)


def test_a_clear_word_whose_things_look_unalike_casts_doubt_on_them():
    assert confidence_beside(candidate([6, 7], standing=4.5, likeness=-2.0)) < confidence_beside() - 0.1


@pytest.mark.parametrize(("live", "expected"), [(False, "0101001"), (True, "0001100")])
def test_live_a_word_near_the_threshold_does_not_come_and_go(live, expected):
    item, seen = Item(number=0, examples=[]), ""
    for item.confidence in (0.45, 0.55, 0.45, 0.65, 0.45, 0.35, 0.55):
        item.accepted = acceptance.accepts(item, 0.5, live)
        seen += str(int(item.accepted))
    assert seen == expected
