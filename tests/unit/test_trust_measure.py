"""When trust is earned and lost, at the very figures that docs/teaching.md gives."""

from math import sqrt

import pytest

from codriver.learner.trust import Trust, falls_short, lower_share


def agree(trust, situations, agreed=True):
    for situation in situations:
        trust.note_choice(situation, agreed)
    trust.consider()
    return trust.earned


def report(trust, numbers, success, *, led):
    """Dialogue n happened at time n."""
    for number in numbers:
        trust.note_outcome(str(number), success, led, float)


def test_trust_is_earned_at_180_of_the_last_200_different_situations():
    trust = Trust()
    assert not agree(trust, [*range(179)] * 2)
    assert not agree(trust, range(179, 200), agreed=False)
    assert not agree(trust, [200])  # The oldest agreement has made way for it.
    assert agree(trust, [199])
    assert agree(trust, range(200), agreed=False)  # Only outcomes can take it away.


def test_a_situation_that_comes_up_again_counts_as_the_latest():
    agree(trust := Trust(), [*range(200), 0, 200])
    assert list(trust.agreed) == [*range(2, 200), 0, 200]


def test_the_students_own_outcomes_count_only_while_it_is_trusted():
    report(trust := Trust(), [1], True, led=True)
    report(trust, [2], True, led=False)
    agree(trust, range(180))
    report(trust, [3], False, led=True)
    report(trust, [4], False, led=False)
    assert (trust.own, trust.others) == ({"3": False}, {"2": True, "4": False})


def test_a_late_outcome_counts_unless_its_dialogue_is_older_than_the_last_200():
    report(trust := Trust(), range(10, 209), True, led=False)
    report(trust, [5, 4], False, led=False)
    assert (len(trust.others), trust.others["5"], "4" in trust.others) == (200, False, False)
    report(trust, [10, 300], False, led=False)
    assert (len(trust.others), trust.others["10"], "11" in trust.others) == (200, False, False)


@pytest.mark.parametrize(("failures", "lost"), [(7, False), (8, True)])
def test_trust_is_lost_beyond_three_standard_errors(failures, lost):
    """Against 20 successes, 7 failures in 20 are 2.91 standard errors lower, and 8 are 3.16."""
    agree(trust := Trust(), range(180))
    report(trust, range(20), True, led=False)
    report(trust, range(20, 40), True, led=True)
    report(trust, range(20, 20 + failures), False, led=True)
    assert trust.underperforms == lost


def test_lost_trust_is_earned_from_the_start_against_the_same_outcomes_of_others():
    agree(trust := Trust(), range(180))
    report(trust, [1], True, led=False)
    report(trust, [2], False, led=True)
    trust.lose(7.0)
    assert trust == Trust(lost=7.0, others={"1": True})
    assert (agree(trust, range(179)), trust.lost) == (False, 7.0)
    assert (agree(trust, [179]), trust.lost) == (True, None)


@pytest.mark.parametrize(
    ("own", "others", "judged"), [(19, 50, False), (50, 19, False), (20, 20, True)]
)
def test_a_fall_takes_20_outcomes_on_each_side(own, others, judged):
    assert falls_short([False] * own, [True] * others, 3.0) == judged


def test_two_shares_are_compared_by_their_pooled_standard_error():
    z = (0.9 - 0.6) / sqrt(0.84 * 0.16 * (1 / 50 + 1 / 200))
    assert [lower_share((30, 50), (180, 200), z + off) for off in (-0.001, 0.001)] == [True, False]
    assert not lower_share((180, 200), (30, 50), 0.0)
    assert not lower_share((50, 50), (200, 200), 3.0)
