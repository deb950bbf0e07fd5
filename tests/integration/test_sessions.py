import pytest

from codriver import limits
from codriver.dialogue.events import DialogueStarted
from codriver.errors import Overloaded
from codriver.gateway.sessions import HOUR, OUTCOME_PERIODS, Session, Sessions
from codriver.messaging.embedded.bus import EmbeddedBus
from codriver.storage import records
from codriver.storage.redis.store import RedisStore
from codriver.storage.sqlite.store import SqliteStore

CALLER = Session("rasa", "caller")


@pytest.fixture
def store(database):
    return SqliteStore(EmbeddedBus(database))


@pytest.fixture
def small_redis(keyspace, monkeypatch):
    monkeypatch.setattr(limits, "FINISHED_DIALOGUES", 2)
    monkeypatch.setattr(limits, "EVICTED_DIALOGUES", 10)
    store = RedisStore(keyspace())
    store.swap(records.DOMAIN, "", "set")
    return store


def at(store, hours):
    return Sessions(store, 1_800, lambda: hours * HOUR)


def begin(store, hours, session=CALLER):
    sessions = at(store, hours)
    dialogue = sessions.next_id(session, next(sessions.dialogues(session), None))
    store.open(DialogueStarted(dialogue, hours * HOUR, ""), 1_000)
    return dialogue


def found(store, hours, *periods):
    return [each.record.started.dialogue for each in at(store, hours).dialogues(CALLER, *periods)]


def test_every_dialogue_of_a_session_is_found_newest_first(store):
    begun = []
    for step in range(40):
        begun.insert(0, begin(store, hours := 100 + step / 19))
        assert begin(store, hours, Session("lex", "caller")) not in begun
        assert found(store, hours) == begun


def test_replicas_whose_clocks_straddle_the_hour_agree(store):
    first = begin(store, 100.001)
    second = begin(store, 99.999)
    assert found(store, 99.999) == found(store, 100.001) == [second, first]


def test_a_caller_who_is_long_forgotten_gets_a_new_id(store):
    old = begin(store, 100.99)
    for hours in range(101, 150):
        begin(store, hours, Session("lex", "somebody else"))
        assert found(store, hours + 0.99) == [old] * (hours <= 103)
        assert found(store, hours + 0.99, OUTCOME_PERIODS) == [old] * (hours <= 148)
    assert at(store, 149).next_id(CALLER, None) != old


@pytest.mark.parametrize("step", [-2, -9_000, 5, 9_000])
def test_a_step_of_the_clock_and_its_correction_lose_no_dialogue(store, step):
    begun = []
    for hours in (10_000.5, 10_000.5 + step, 10_000.6, 10_000.6 + step, 10_000.7):
        assert found(store, hours) == begun
        begun.insert(0, begin(store, hours))
    assert len({*begun}) == 5


def test_periods_go_on_changing_after_the_clock_was_a_year_ahead(small_redis):
    call(small_redis, 9_000, Session("lex", "somebody else"))
    ended = [call(small_redis, 100 + step) for step in range(30)]
    assert len({*ended}) == 30 and found(small_redis, 129)[0] == ended[-1]


def test_a_dialogue_is_found_without_the_record_of_periods(store):
    """As after an upgrade, or after Redis is rebuilt from the log."""
    store.open(DialogueStarted(old := CALLER.dialogue(100, 0), 100 * HOUR, ""), 1_000)
    assert found(store, 101) == [old]
    new = begin(store, 100.5)
    assert found(store, 101) == [new, old]


def call(store, hours, session=CALLER):
    return store.end(begin(store, hours, session), None, hours * HOUR).dialogue


def test_a_session_keeps_its_place_when_redis_evicts_its_dialogues(small_redis):
    ended = [call(small_redis, 100 + step / 100) for step in range(6)]
    going_on = begin(small_redis, 100.1)
    for step in range(2):
        call(small_redis, 100.2, Session("rasa", f"other {step}"))
    assert len({*ended, going_on}) == 7
    assert found(small_redis, 100.3) == [going_on, *ended[::-1]]


def test_no_id_is_given_out_for_an_hour_that_redis_has_begun_to_forget(small_redis):
    ended = [call(small_redis, 100 + step / 100) for step in range(13)]
    with pytest.raises(Overloaded, match="evicted dialogues: the limit of 10 in 1 h"):
        begin(small_redis, 100.9)
    assert len({*ended, begin(small_redis, 101)}) == 14
