"""What `dreamstore demo` stores. The people and places are made up."""

from typing import NamedTuple


class Conversation(NamedTuple):
    tenant: str
    run: str
    began: str
    turns: tuple[tuple[str, str], ...]


CONVERSATIONS = (
    Conversation(
        "me",
        "first-chat",
        "2026-03-02T09:00:00Z",
        (
            ("system", "You are a helpful assistant in a made-up story."),
            ("user", "Hello!"),
            ("user", "I keep the lighthouse on Puffin Skerry, and I repair music boxes on quiet days."),
            ("user", "I am allergic to hazelnuts."),
            ("user", "My cat is called Admiral Crumpet."),
            ("user", "I take my tea black, with a slice of lemon."),
            ("assistant", "Noted, thanks!"),
        ),
    ),
    Conversation(
        "me",
        "dinner-plans",
        "2026-04-11T16:30:00Z",
        (
            ("user", "My sister Orsolya is coming to dinner on 18 April, and she is vegetarian."),
            ("user", "I am allergic to hazelnuts."),
            ("assistant", "A leek and barley pie would suit you both, with baked pears to follow."),
            ("user", "Thanks!"),
        ),
    ),
    Conversation(
        "me",
        "trip-to-the-fair",
        "2026-05-20T19:15:00Z",
        (
            ("user", "I booked the night ferry to Quillhaven for the clockwork fair on 6 June."),
            ("user", "I get seasick, so I always ask for a cabin in the middle of the ship."),
            ("user", "My cat is called Admiral Crumpet."),
            ("user", "The harbour master will feed the cat while I am away."),
        ),
    ),
    Conversation(
        "me",
        "back-home",
        "2026-06-09T08:05:00Z",
        (
            ("user", "At the fair I bought a brass music box that plays a waltz, but its spring is broken."),
            ("assistant", "Let the old spring down fully before you open the barrel, then measure its width."),
            ("user", "I am allergic to hazelnuts."),
            ("user", "I take my tea black, with a slice of lemon."),
        ),
    ),
    Conversation(
        "neighbour",
        "first-chat",
        "2026-04-03T11:00:00Z",
        (
            ("user", "I run the bakery in Quillhaven, and my best seller is hazelnut cake."),
            ("user", "I am learning to play the tuba, on Thursday evenings."),
        ),
    ),
)

_PACKING = "# Packing for the clockwork fair\n\n- Ferry ticket\n- Small screwdrivers\n"
FILES = {
    "/trips/packing.md": (
        _PACKING + "- Umbrella\n",
        _PACKING + "- Umbrella\n- Ginger sweets, for the crossing\n",
        _PACKING + "- Oilskin coat\n- Ginger sweets, for the crossing\n- An empty box, for whatever I buy\n",
    ),
    "/recipes/leek-pie.md": (
        "# Leek and barley pie\n\nSoften four leeks in butter, stir in cooked barley, and bake under pastry for "
        "35 minutes.\n",
    ),
}
"""Each path's versions, oldest first."""
