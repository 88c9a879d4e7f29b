"""The rules of the write path, as tables."""

import pytest

from dreamstore.core.time import parse_time
from dreamstore.features.ingest.dates import proposed_time, stated_time
from dreamstore.features.ingest.gate import Statement, judge
from dreamstore.features.ingest.noise import Known, is_echo, is_filler
from dreamstore.features.ingest.passages import passages
from dreamstore.features.ingest.safety import is_old_news, merge_objection, repeat_objection, replace_objection
from dreamstore.features.memories.facts import EffectiveTime, Fact

TUESDAY = EffectiveTime.at(parse_time("2024-03-12T00:30:00+09:00"))


def told(text, speaker="user"):
    return Statement(text, speaker, TUESDAY, "assistant" if speaker == "assistant" else "user")


def fact(text, **fields):
    return Fact(**{"text": text, "speaker": "user", "effective": TUESDAY} | fields)


def dated(text):
    return fact(text, effective=stated_time(text, TUESDAY))


@pytest.mark.parametrize(
    ("source", "candidate", "fault"),
    [
        ("I've been learning the cello since spring", "The user is learning to play the cello.", None),
        ("I can't stand olives now", "The user dislikes olives.", None),
        ("I have two cats", "The user has 2 cats.", None),
        ("The kiln cost 1,200 euros", "The user's kiln cost 1200 euros.", None),
        ("I don't drive, but I cycle to work", "The user cycles to work.", None),
        ("Dentist on Fri", "The user sees the dentist on Friday.", None),
        ("Ich spiele dienstags Cello", "Der Nutzer spielt dienstags Cello.", None),
        ("我对花生过敏", "用户对花生过敏", None),
        ("brb, doorbell", "Tomas won a chess cup", "unsupported"),
        ("I like tea", "Okay, thanks!", "filler"),
        ("Ich spiele dienstags Cello", "The user plays cello on Tuesdays.", "wrong_language"),
        ("Ich spiele dienstags Cello", "Plays cello on Tuesdays", "wrong_language"),
        ("我对花生过敏", "The user is allergic to peanuts.", "wrong_language"),
        ("My flight leaves from gate 14", "The user's flight leaves from gate 41.", "wrong_detail"),
        ("My sister lives by the sea", "The user's sister lives by the sea in Ostend.", "wrong_detail"),
        ("I am not allergic to penicillin", "The user is allergic to penicillin.", "wrong_polarity"),
        ("I am allergic to penicillin", "The user isn't allergic to penicillin.", "wrong_polarity"),
        ("I eat fish, but my wife doesn't.", "The user's wife eats fish, but the user does not.", "wrong_polarity"),
        ("I eat fish, but my wife doesn't.", "The user eats fish, but their wife does not.", None),
        ("I eat fish, but my wife doesn't.", "The user's wife does not eat fish.", None),
        ("I don't eat fish, but my wife does.", "The user's wife eats fish.", None),
        ("I don't eat fish, but my wife does.", "The user's wife does not eat fish.", "wrong_polarity"),
    ],
)
def test_the_gate_passes_a_paraphrase_and_names_what_is_wrong_with_anything_else(source, candidate, fault):
    assert judge(candidate, [told(source)]).fault == fault


def test_context_may_complete_a_statement_but_not_replace_it():
    asked = [told("Which city do you live in these days?", "assistant")]
    assert judge("The user lives in the city of Ghent these days.", [told("Ghent")], asked).fault is None
    assert judge("The user lives in a city.", [told("I must run")], asked).fault == "echo"


def test_what_one_speaker_says_of_themselves_is_not_anothers():
    swims, other = [told("I swim twice a week.", "Jonas")], [told("Hello", "Mara")]
    assert judge("Mara swims twice a week.", swims, other).fault == "wrong_speaker"
    assert judge("Jonas swims twice a week.", swims, other).fault is None
    assert judge("Mara swims twice a week.", [told("I hear you swim twice a week.", "Jonas")], other).fault is None


@pytest.mark.parametrize(
    ("text", "bucket"),
    [
        ("I adopted a ferret yesterday", "2024-03-11"),
        ("It came the day before yesterday", "2024-03-10"),
        ("We fly tomorrow", "2024-03-13"),
        ("That was three days ago", "2024-03-09"),
        ("I quit 4 months ago", "2023-11"),
        ("We met last Tuesday", "2024-03-05"),
        ("See you next Friday", "2024-03-15"),
        ("I was ill last week", "2024-03"),
        ("I graduated last year", "2023"),
        ("We wed on 3 May 2019", "2019-05-03"),
        ("We wed on May 3rd, 2019", "2019-05-03"),
        ("We wed in May 2019", "2019-05"),
        ("Due in 2025-01-31", "2025-01-31"),
        ("I moved in 2011", "2011"),
        ("Born on 3 Mar 1990", "1990-03-03"),
        ("It failed at 2024-03-05T10:00:00Z", "2024-03-05"),
        ("We wed two years ago today", "2022"),
        ("I went to a party two days ago", "2024-03-10"),
        ("I quit 1.5 years ago", None),
        ("I quit half a year ago", None),
        ("I came thirty-two years ago", None),
        ("We fly a week from today", None),
        ("It was his last year at school", None),
        ("Say it in 2000 words", None),
        ("I may go", None),
        ("Over the last year I ran a lot", None),
        ("How are you today?", None),
        ("I came yesterday and I leave tomorrow", None),
        ("It is due on 2024-02-31", None),
    ],
)
def test_plain_dates_resolve_against_the_speakers_own_day(text, bucket):
    stated = stated_time(text, TUESDAY)
    assert (stated and stated.bucket) == bucket


@pytest.mark.parametrize(
    ("words", "proposed", "bucket"),
    [
        ("gestern", "2024-03-11", "2024-03-11"),
        ("yesterday", "2024-03-10", "2024-03-11"),
        ("letzten Sommer", "2023", None),
        ("", "2024-03-11", None),
        ("I fell", "2024-03-12", None),
        ("gestern", "2024-13-01", None),
    ],
)
def test_a_models_date_needs_words_in_the_message_and_yields_to_code(words, proposed, bucket):
    stated = proposed_time(words, proposed, "Gestern, that is yesterday, I fell.", TUESDAY)
    assert (stated and stated.bucket) == bucket


@pytest.mark.parametrize("text", ["ok thx", "👍", "Got it. I'll remember that.", "Danke!", "谢谢"])
def test_an_acknowledgement_is_filler(text):
    assert is_filler(text)


@pytest.mark.parametrize("text", ["Hi, I'm Will", "I am in the US, thanks", "I am in IT", "C++", "42", "I can't"])
def test_a_short_statement_is_not_filler(text):
    assert not is_filler(text)


@pytest.mark.parametrize(
    ("text", "echoes"),
    [
        ("Right, Ines rows on Sundays.", True),
        ("Ines rows.", True),
        ("Tomas swims.", False),
        ("Ines rows. She has a boat.", False),
        ("Ines is vegan.", False),
    ],
)
def test_an_echo_says_nothing_but_what_is_known(text, echoes):
    assert is_echo(text, Known(["Ines rows on Sundays. Tomas swims? Never is Ines vegan."])) == echoes


def test_a_long_list_is_cut_between_its_items():
    items = [f"{number}. One more thing for the long trip to Norway" for number in range(1, 60)]
    cut = passages("\n".join([*items, "60. "]))
    assert len(cut) > 1
    assert [line for passage in cut for line in passage.splitlines()] == [*items, "60."]


NEAR_DUPLICATES = [
    (fact("I am allergic to penicillin"), fact("I am not allergic to penicillin"), "different_polarity"),
    (fact("Gate 14"), fact("Gate 41"), "different_numbers"),
    (fact("Anna's birthday is in spring"), fact("Ben's birthday is in spring"), "different_entities"),
    (fact("I work in Ghent"), fact("I work in Porto"), "different_entities"),
    (fact("I row", speaker="Ines"), fact("I row", speaker="Tomas"), "different_speakers"),
    (dated("I fell yesterday"), dated("I fell today"), "different_times"),
    (fact("I row", metadata={"a": "1"}), fact("I row", metadata={"a": "2"}), "different_metadata"),
]


@pytest.mark.parametrize(("one", "other", "reason"), NEAR_DUPLICATES)
def test_near_duplicates_that_differ_are_neither_merged_nor_dropped(one, other, reason):
    assert merge_objection(f"{one.text}; {other.text}", [one, other]) == repeat_objection(one, other) == reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The user is a nurse at Elm Clinic and runs its book club", None),
        ("The user runs Elm Clinic's book club", "drops_detail"),
        ("The user is a nurse at Elm Clinic in Leeds and runs its book club", "adds_detail"),
        ("The user is no nurse at Elm Clinic but runs its book club", "different_polarity"),
    ],
)
def test_a_merge_keeps_all_of_its_sources_and_adds_nothing(text, reason):
    assert merge_objection(text, [fact("I'm a nurse at Elm Clinic"), fact("I run Elm Clinic's book club")]) == reason


def test_memories_of_different_types_are_not_merged():
    sources = [fact("Pip is a ferret"), fact("Pip is old", unit_type="entity_fact")]
    assert merge_objection("Pip is an old ferret", sources) == "different_types"


def test_a_memory_is_replaced_only_by_its_speaker_and_about_its_subject():
    assert replace_objection(fact("I live in Ghent"), fact("I live in Porto")) is None
    assert replace_objection(fact("It was order 7"), fact("I refunded order 6", speaker="assistant")) is None
    assert replace_objection(fact("You row", speaker="assistant"), fact("I swim")) == "different_speakers"
    assert replace_objection(fact("Anna's birthday is 3 May"), fact("Ben's birthday is 9 June")) == "different_entities"


def test_a_plan_counts_from_when_it_was_told_and_a_year_lasts_until_its_end():
    now, later = TUESDAY.at_ms, TUESDAY.at_ms + 1000
    assert not is_old_news(fact("The trip is off"), later, dated("I fly next month"), now)
    assert not is_old_news(dated("I moved this year"), later, fact("I live in Porto"), now)
    assert is_old_news(dated("I moved in 2019"), later, fact("I live in Porto"), now)
