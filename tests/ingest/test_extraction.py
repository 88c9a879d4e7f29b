"""What a write keeps and what it turns away, with and without a language model."""

import json

import pytest

from tests.support.api import said, scope
from tests.support.faults import Ledger, sqlite_only
from tests.support.language_model import EXTRACT, cut_off, memory

NIGHT_IN_TOKYO = "2024-03-12T00:30:00+09:00"


@pytest.fixture(params=["verbatim", "model"])
def either(request, make_service, model):
    return make_service({"language_model": model} if request.param == "model" else {})


def outcomes(service, written):
    return [(decision["outcome"], decision["reason"]) for decision in service.task(written)["decisions"]]


def test_one_call_fills_every_field_of_a_unit(modelled, model):
    modelled.call("UpdateMemoryStore", extractInstructions="Keep all about pets.")
    modelled.add("I want a pet.")
    labels = {"title": "A ferret", "keywords": ["pet", "pet", "x" * 40], "topic": "pets", "salience": 7}
    text = "Mara adopted the ferret Pip yesterday"
    model.extracts(memory(text, unit_type="temporal_anchor", entities=["Pip", "Oslo"], **labels))

    adopted = said("I adopted a ferret yesterday. He is Pip.", name="Mara", messageId="m1", metadata={"via": "chat"})
    written = modelled.add(adopted, referenceTime=NIGHT_IN_TOKYO)

    unit = modelled.call("GetMemory", memoryId=written["memoryIds"][0])["memory"]
    expected = {
        "text": f"{text} (2024-03-11)",
        "speaker": "Mara",
        "unit_type": "temporal_anchor",
        "title": "A ferret",
        "keywords": ["pet", "x" * 32],
        "entities": ["Pip"],
        "topic": "pets",
        "salience": 1,
        "source_turn_ids": ["m1"],
        "metadata": {"via": "chat"},
        "time_anchor": {"expression": "yesterday", "reference_date": "2024-03-12"},
        "memcell_id": modelled.task(written)["derivedMemcellId"],
    }
    assert {name: unit[name] for name in expected} == expected
    [prompt] = [prompt for prompt in model.prompts if prompt.name == EXTRACT][1:]
    assert json.loads(prompt.data)["context"] == [{"speaker": "user", "text": "I want a pet."}]
    assert "Keep all about pets." in prompt.instructions
    assert "ferret" not in prompt.instructions


@sqlite_only
def test_a_recalled_memory_does_not_breed(either, model):
    either.add("Ines rows on Sundays")
    before = either.memories()

    for turn in range(30):
        prompt = [said("You know that Ines rows on Sundays.", "system")] if turn % 2 else []
        echo = said("I remember that Ines rows on Sundays.", "assistant")
        written = either.add(*prompt, echo, "ok", scope=scope(run=f"r{turn}"))

    assert either.memories() == before
    assert outcomes(either, written) == [("REJECT", "system_prompt"), ("REJECT", "echo"), ("REJECT", "filler")]
    assert len(model.prompts) <= 1


@sqlite_only
def test_an_echo_inside_a_longer_answer_is_rejected_and_the_rest_is_kept(modelled, model):
    modelled.add("Ines rows on Sundays")
    model.extracts("Ines rows on Sundays", "The assistant booked a boat")

    written = modelled.add(said("As Ines rows on Sundays, I booked a boat.", "assistant"), scope=scope(run="r2"))

    assert outcomes(modelled, written) == [("REJECT", "echo"), ("ADD", "new")]


def test_an_invented_memory_is_rejected_and_the_task_shows_it(modelled, model):
    model.extracts("Tomas won a chess cup")

    written = modelled.add(said("brb, doorbell", messageId="m1"))

    assert modelled.texts() == []
    assert modelled.task(written)["decisions"] == [
        {"outcome": "REJECT", "reason": "unsupported", "messageIds": ["m1"], "text": "Tomas won a chess cup"}
    ]
    assert modelled.task(written)["usage"] == {"calls": 1, "inputTokens": 100, "outputTokens": 10}


@sqlite_only
def test_a_summary_of_several_messages_is_judged_and_dated_sentence_by_sentence(modelled, model):
    nurse, ferret = "Noor is a nurse for Dr. Lee in Porto.", "Noor adopted a ferret yesterday. It is white."
    allergy = "I am not allergic to penicillin, but my son Ilyas is."
    summary = f"{nurse} {ferret} Ilyas is not allergic to penicillin, but Noor is. Tomas won a chess cup."
    model.extracts(memory(summary, 1, 2, 3))

    said_first = "I'm Noor, a nurse for Dr. Lee in Porto.", "I adopted a white ferret yesterday."
    written = modelled.add(*said_first, allergy, referenceTime=NIGHT_IN_TOKYO)

    assert {unit["text"]: unit["date_bucket"] for unit in modelled.memories()} == {
        nurse: "2024-03-12",
        ferret.replace("yesterday", "yesterday (2024-03-11)"): "2024-03-11",
        allergy: "2024-03-12",
    }
    assert ("REJECT", "unsupported") in outcomes(modelled, written)


@sqlite_only
@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("The user enjoys olives.", "I can't stand olives now."),
        ("The user does not enjoy olives.", "The user does not enjoy olives."),
    ],
)
def test_a_copy_of_the_context_does_not_hide_a_change(modelled, model, text, stored):
    modelled.add("I enjoy olives.")
    model.extracts(text)

    modelled.add("I can't stand olives now.")

    assert modelled.texts() == ["I enjoy olives.", stored]


@sqlite_only
def test_one_messages_own_sentences_stay_together(modelled, model):
    refund = "Sorry about that. I have refunded order 5512."
    model.extracts(memory(refund, 1, 2))

    modelled.add("My order arrived broken.", said(refund, "assistant"))

    assert modelled.texts() == [refund]


@sqlite_only
def test_deleting_a_memory_takes_its_repeats_and_what_was_rejected_beside_it(modelled, model):
    ledger = Ledger(modelled)
    model.extracts("The user smokes cigars", "Tomas sells fine imported Havana cigars cheaply")
    written = modelled.add("I smoke cigars")
    model.extracts("The user smokes cigars")
    assert outcomes(modelled, modelled.add("Did I say that I smoke cigars")) == [("NOOP", "duplicate")]
    assert "text" in modelled.task(written)["decisions"][1]

    modelled.call("DeleteMemory", memoryId=written["memoryIds"][0])

    assert {row.data.split()[0] for row in ledger.rows() if "cigars" in row.data} == {"msg"}


@sqlite_only
def test_yesterday_is_the_speakers_and_a_messages_own_time_comes_first(either):
    either.add(
        "I adopted a ferret yesterday",
        said("I sold my van yesterday", timestamp="2023-01-01T23:00:00-08:00"),
        referenceTime=NIGHT_IN_TOKYO,
    )

    times = [(m["effective_at"], m["date_bucket"], m["time_precision"], m["time_source"]) for m in either.memories()]
    assert times == [
        ("2024-03-11T00:00:00Z", "2024-03-11", "day", "explicit_event"),
        ("2022-12-31T00:00:00Z", "2022-12-31", "day", "explicit_event"),
    ]


@sqlite_only
def test_a_memory_in_the_wrong_language_is_put_in_the_speakers_own_words(modelled, model):
    model.extracts(memory("The user plays cello on Tuesdays", title="Cello practice"))

    written = modelled.add("Ich spiele dienstags Cello")

    assert [(m["text"], m["title"]) for m in modelled.memories()] == [("Ich spiele dienstags Cello", "")]
    assert modelled.task(written)["decisions"][0]["repair"] == "wrong_language"


@sqlite_only
def test_what_the_assistant_says_stays_the_assistants(either, model):
    model.extracts(
        "The user's cousin Odile hates camping",
        memory("The user would pick the night train", 1),
        memory("The assistant refunded order 5512", 99),
    )
    rambling = " ".join(f"Route {number} passes some lakes and a few hills." for number in range(140))

    either.add(
        "My cousin Odile hates camping.",
        said(f"{rambling} I'd pick the night train.", "assistant"),
        said("I have refunded order 5512", "assistant"),
    )

    kept = either.memories()
    speakers = {word: [m["speaker"] for m in kept if word in m["text"]] for word in ("Odile", "train", "5512")}
    assert speakers == {"Odile": ["user"], "train": [] if model.prompts else ["assistant"], "5512": ["assistant"]}


@sqlite_only
def test_an_answer_does_not_belong_to_whoever_asked_for_it(modelled, model):
    answer = "The capital of Australia is Canberra."
    model.extracts(memory(answer, 1))

    modelled.add("What's the capital of Australia?", said(answer, "assistant"))

    assert [unit["speaker"] for unit in modelled.memories()] == ["assistant"]


@sqlite_only
def test_an_assistant_can_neither_speak_for_the_user_nor_take_their_words_over(modelled, model):
    model.extracts(memory("The user lives in Ghent", 1, 2), memory("The user is taking their time", 2))

    written = modelled.add("Ghent", said("So you live in Ghent. Take your time.", "assistant"))

    assert [(unit["text"], unit["speaker"]) for unit in modelled.memories()] == [("The user lives in Ghent", "user")]
    assert outcomes(modelled, written) == [("ADD", "new"), ("REJECT", "wrong_speaker")]


@sqlite_only
@pytest.mark.parametrize(
    ("answer", "text", "stored"),
    [
        ("Yes", "The user is vegetarian", "The user is vegetarian"),
        ("No", "The user is not vegetarian", "The user is not vegetarian"),
        ("Yes", "Are you vegetarian?", "Are you vegetarian? Yes"),
        ("No", "The user is vegetarian", "Are you vegetarian? No"),
    ],
)
def test_a_bare_answer_is_read_with_its_question(modelled, model, answer, text, stored):
    model.extracts(memory(text, 2))

    modelled.add(said("Are you vegetarian?", "assistant"), answer)

    assert [(unit["text"], unit["speaker"]) for unit in modelled.memories()] == [(stored, "user")]


@sqlite_only
def test_a_secret_is_only_in_the_message_that_was_sent(either, model, caplog):
    caplog.set_level("DEBUG")
    ledger = Ledger(either)
    [memory_id] = either.add("I deploy on Fridays. My password: FAKE-pw-0000")["memoryIds"]
    either.add("I review on Mondays.")
    assert "I deploy on Fridays. My password: [secret]" in either.texts()

    either.call("UpdateMemory", memoryId=memory_id, text="My token is FAKE-pw-0000", title="password: FAKE-pw-0000")

    assert [row.data.split()[0] for row in ledger.rows() if "FAKE" in row.data] == ["msg"]
    assert "FAKE" not in repr(model.prompts) + caplog.text


@sqlite_only
def test_a_reply_in_a_code_fence_is_read_and_a_malformed_one_is_asked_for_again(modelled, model):
    fenced = f"<think>{{hm}}</think>```json\n{json.dumps({'memories': [memory('The user rows')]})}\n```"
    model.script(EXTRACT, "Sure!", {"memories": [{"sources": "one"}]}, fenced)

    written = modelled.add("I row")

    assert (modelled.texts(), modelled.task(written)["usage"]["calls"]) == (["The user rows"], 3)


@sqlite_only
def test_a_reply_that_is_cut_off_is_asked_for_in_halves(modelled, model):
    model.script(EXTRACT, cut_off())
    texts = ["I row.", "My bike is green.", "I keep bees.", "My kiln is new."]

    modelled.add(*texts)

    assert modelled.texts() == texts
    assert [len(data["messages"]) for data in model.asked(EXTRACT)] == [4, 2, 2]


def test_replies_that_stay_cut_off_fail_the_task_and_a_retry_mends_it(modelled, model):
    model.script(EXTRACT, *[cut_off()] * 3)

    written = modelled.add("My daughter is called Runa", sync=False)
    modelled.drain()

    task = modelled.task(written)
    assert (task["status"], task["usage"]["calls"], modelled.texts()) == ("failed", 3, [])
    assert "cut off" in task["lastError"]
    modelled.add("My bike is green.")

    assert modelled.call("RetryMemoryTask", requestId=written["requestId"])["task"]["status"] == "queued"
    modelled.drain()

    assert modelled.texts() == ["My bike is green.", "My daughter is called Runa"]
    assert (modelled.task(written)["status"], "lastError" in modelled.task(written)) == ("completed", False)
    assert modelled.refused("RetryMemoryTask", requestId=written["requestId"]).status == 409


@sqlite_only
def test_a_retry_leaves_a_message_that_was_sent_again_to_its_later_task(modelled, model):
    model.script(EXTRACT, *["?"] * 3)
    message = said("My daughter is called Runa", messageId="m1")
    failed = modelled.add(message, sync=False)
    modelled.drain()
    modelled.call("DeleteMemory", memoryId=modelled.add(message)["memoryIds"][0])

    modelled.call("RetryMemoryTask", requestId=failed["requestId"])
    modelled.drain()

    assert (modelled.task(failed)["status"], modelled.texts()) == ("completed", [])


@pytest.mark.parametrize("relief", ["a new day", "a larger budget"])
def test_a_spent_budget_holds_work_back_visibly_and_loses_nothing(modelled, model, relief):
    modelled.call("UpdateMemoryStore", dailyTokenBudget=100)
    modelled.advance(86_400 - modelled.wiring.db.now_ms() / 1000 % 86_400 + 60)
    modelled.add("I row.")

    held = [modelled.add("My bike is green."), modelled.add("I keep bees.")]
    modelled.advance(1000)

    assert [written["status"] for written in held] == ["queued", "queued"]
    assert all("dailyTokenBudget" in modelled.task(written)["lastError"] for written in held)
    assert len(model.prompts) == 1

    if relief == "a new day":
        modelled.advance(86_400)
        assert modelled.texts() == ["I row.", "My bike is green."]
        modelled.advance(86_400)
    else:
        modelled.call("UpdateMemoryStore", dailyTokenBudget=10_000)
        modelled.advance(1000)
    assert modelled.texts() == ["I row.", "My bike is green.", "I keep bees."]
    assert "lastError" not in modelled.task(held[1])


def test_a_deleted_store_takes_its_count_of_tokens_with_it(modelled, model):
    ledger = Ledger(modelled)
    model.extracts(memory("The user keeps bees", 1))
    modelled.add("I keep bees")
    assert "spent" in ledger.kinds()

    modelled.call("DeleteMemoryStore")
    modelled.drain()

    assert "spent" not in ledger.kinds()
