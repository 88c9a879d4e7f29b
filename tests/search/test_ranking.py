"""The order and the scores of results, on invented chats."""

import pytest

from dreamstore.features.memories.facts import EffectiveTime, Fact
from dreamstore.features.search import fusion
from dreamstore.features.search.cues import Cues
from dreamstore.features.search.weights import WEIGHTS
from tests.support.api import said, scope
from tests.support.faults import LaggingIndex, around, sqlite_only

FACTS = {
    "What is my locker code?": "My locker code is 4417.",
    "What beverage does the user like?": "I start every morning with a double espresso.",
    "What is the dog called?": "Our dog is called Biscuit. Isn't that a sweet name?",
    "When is the flight to Lisbon?": "The flight to Lisbon leaves at 7:40.",
    "Which editor do I use?": "I write all my code in Neovim.",
    "food allergies": "I am allergic to peanuts.",
    "Where does my sister live?": "My sister moved to Porto.",
    "What car do I drive?": "I drive an old Volvo.",
}
CHATTER = [
    "Last week was a long one, and I would like a quiet weekend with nothing planned at all.",
    "That is good to know, and I will plan around it next month.",
    "Do you think it will rain tomorrow?",
    "I should really tidy the garage before the winter comes.",
]

both_modes = pytest.mark.parametrize("rerank", [True, False])


def chat(service):
    for run, facts in enumerate((list(FACTS.values())[:4], list(FACTS.values())[4:])):
        turns = [turn for pair in zip(facts, CHATTER, strict=True) for turn in pair]
        service.add(*turns, scope=scope(run=f"r{run}"))


@sqlite_only
@both_modes
def test_an_exact_answer_is_never_outranked_by_its_neighbours(service, rerank):
    chat(service)
    assert {query: service.found(query, enableRerank=rerank)[0] for query in FACTS} == FACTS


@sqlite_only
@both_modes
def test_an_unrelated_query_scores_low_and_an_exact_answer_high(service, rerank):
    chat(service)
    for query in ("quantum chromodynamics on a lattice", "Who won the battle of Hastings?", "sourdough hydration"):
        assert service.found(query, enableRerank=rerank, minSimilarity=0.3) == []
    assert service.found("locker code", enableRerank=rerank, minSimilarity=0.5) == ["My locker code is 4417."]


@sqlite_only
@both_modes
def test_a_reply_is_found_by_the_question_that_it_answers(service, rerank):
    chat(service)
    reply = "Oslo, in the end, because of the night trains."
    service.add(said("Where did you go on your honeymoon?", name="Ines"), said(reply, name="Omar"))
    assert reply in service.found("Where was Omar's honeymoon?", enableRerank=rerank, topK=2)


@sqlite_only
def test_a_reply_borrows_from_the_question_and_not_from_what_was_stated_beside_it(service):
    answer = "Put an f before the opening quote, and wrap each name in braces."
    service.add("I use tabs since my eyesight is poor. How do I format strings?", said(answer, role="assistant"))
    assert len(service.found("Why do I use tabs?", minSimilarity=0.4)) == 1
    assert answer in service.found("How do I format strings?", minSimilarity=0.4)


@pytest.mark.parametrize(
    ("query", "raised"),
    [("Which editor do I use?", WEIGHTS.speaker), ("Which editor did you suggest to me?", 0), ("editor", 0)],
)
def test_a_query_in_the_first_person_names_the_user(query, raised):
    facts = [Fact(text="Vim.", speaker=who, effective=EffectiveTime(at_ms=0)) for who in ("user", "assistant")]
    user, assistant = (Cues.of(query).factor(fact, WEIGHTS) for fact in facts)
    assert user / assistant == pytest.approx(1 + raised)


@sqlite_only
def test_a_second_match_beats_the_unrelated_neighbours_of_the_first(service):
    pets = ["I have a pet cat named Miso.", "We adopted a puppy from the shelter."]
    service.add("The invoice is due on Friday.", pets[0], "Postgres runs on port 5433.", "The boiler needs a service.")
    service.add(pets[1], scope=scope(run="r2"))
    assert service.found("What pets do I have?", enableRerank=False, topK=2) == pets


@sqlite_only
@pytest.mark.parametrize("named", [True, False])
def test_the_speaker_whom_the_query_names_comes_first(service, named):
    turns = [("Ines", "Omar, my favourite film is Alien."), ("Omar", "Ines, my favourite film is Heat.")]
    service.add(*(said(text, name=name) if named else f"{name}: {text}" for name, text in turns))
    assert "Heat" in service.found("What is Omar's favourite film?", enableRerank=False)[0]
    assert "Alien" in service.found("What is Ines's favourite film?", enableRerank=False)[0]


@sqlite_only
@both_modes
def test_a_fact_deep_inside_a_long_message_is_found(service, rerank):
    padding = [f"Step {number} of the migration copied its table and checked the row count." for number in range(440)]
    message = " ".join([*padding[:330], "The spare key is under the blue flowerpot.", *padding[330:]])
    assert len(message.encode()) > 30_000
    service.add(message)
    assert "blue flowerpot" in service.found("Where is the spare key?", enableRerank=rerank)[0]


@sqlite_only
def test_the_order_is_the_same_whether_or_not_the_index_shows_the_memories_yet(service):
    index = service.wiring.index = LaggingIndex(service.wiring.index)
    chat(service)
    pending = [service.found(query, enableRerank=False)[0] for query in FACTS]
    index.refresh()
    assert pending == [service.found(query, enableRerank=False)[0] for query in FACTS] == list(FACTS.values())


@sqlite_only
def test_a_search_reads_few_rows_in_at_most_five_round_trips(service):
    for run in range(10):
        service.add(*(f"Kiln {run} reached {n} degrees." for n in range(20)), scope=scope(run=f"r{run}"))
    trips = []

    def counted(original, *arguments):
        trips.append(arguments[0])
        return original(*arguments)

    table, audit = service.wiring.tables
    with around(table, "get", counted), around(table, "query", counted), around(audit, "write", counted):
        assert len(service.search("kiln degrees", includeEvidence=True, enableRerank=False)["results"]) == 10
    assert len(trips) <= 5
    assert max(len(keys) for keys in trips if isinstance(keys, set)) <= 100 < fusion.PER_ARM


@pytest.mark.parametrize(
    ("text", "share"),
    [("We went to Rome in 2019.", 1), ("We went to Rome.", 0.5), ("Thanks, Ines. We went away.", 0)],
)
def test_names_and_numbers_raise_a_memory(text, share):
    detailed, vague = (Fact(text=each, effective=EffectiveTime(at_ms=0)) for each in (text, "x" * len(text)))
    cues = Cues.of("kiln")
    assert cues.factor(detailed, WEIGHTS) / cues.factor(vague, WEIGHTS) == pytest.approx(1 + share * WEIGHTS.detail)


@pytest.mark.parametrize(
    ("query", "text", "raised"),
    [
        ("When did she move?", "She moved last week.", WEIGHTS.when),
        ("When did she move?", "She moved to Porto.", 0),
        ("What does she do when it rains?", "She moved last week.", 0),
        ("What happened in May 1970?", "She moved.", WEIGHTS.date),
        ("What happened in May 1971?", "She moved.", 0),
        ("May I see the plan?", "She moved.", 0),
        ("What did Ana María say?", "Ana María: She moved.", WEIGHTS.speaker),
        ("What did Ana say?", "Omar: Ana moved.", 0),
    ],
)
def test_cues_raise_only_what_the_query_asks_for(query, text, raised):
    fact = Fact(text=text, effective=EffectiveTime(at_ms=130 * 86_400_000))  # 11 May 1970
    plain = Cues.of("kiln").factor(fact, WEIGHTS)
    assert Cues.of(query).factor(fact, WEIGHTS) == pytest.approx(plain * (1 + raised))
