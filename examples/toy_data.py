"""Writes the small generated data sets that the manual uses, into the current folder.

They show the commands, and are too simple to measure anything.
"""

import datetime
import json
import math
import random
from pathlib import Path

generator = random.Random(0)
pick = generator.choice
PEOPLE, PLACES = ["Ann Lee", "Bob", "Zoë Qin", "Omar"], ["Paris", "New York", "Lima", "Oslo"]
ONES = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def write(name: str, lines: list[str]) -> None:
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")


def tagged(tokens: list[str], label: str = "") -> str:
    return "".join(f"{token} {('I-' if i else 'B-') + label if label else 'O'}\n" for i, token in enumerate(tokens))


def sentence() -> str:
    if generator.random() < 0.3:
        person, place = list(pick(["乔布斯", "李明"])), list(pick(["加州", "北京"]))
        return tagged(person, "PER") + tagged(["在"]) + tagged(place, "LOC") + tagged(list(pick(["工作", "读书"])))
    verb = pick(["lives in", "flew to", "left"]).split()
    return tagged(pick(PEOPLE).split(), "PER") + tagged(verb) + tagged(pick(PLACES).split(), "LOC") + tagged(["."])


def spelt(number: int) -> str:
    words = f"{TENS[number // 10 % 10 - 2]}-{ONES[number % 10]}".rstrip("-")
    return f"{ONES[number // 100]} hundred and {words}" if number >= 100 else words


def story() -> str:
    animal = f"The {pick(['cat', 'dog', 'fox'])} {pick(['eats', 'sleeps', 'hides'])} in the {pick(['grass', 'barn'])}."
    return pick(
        [animal, f"A {pick(['bus', 'van', 'taxi'])} {pick(['stops', 'turns'])} at a {pick(['light', 'corner'])}."]
    )


def question() -> str:
    facts = dict(zip(generator.sample(PEOPLE, 2), generator.sample(PLACES, 2), strict=True))
    context, person = " ".join(f"{who} lives in {where}." for who, where in facts.items()), pick(list(facts))
    return json.dumps({"question": f"Where does {person} live?", "context": context, "answers": [facts[person]]})


def load(day: int) -> str:
    value = 50 + day / 20 + 10 * math.sin(2 * math.pi * day / 7) + generator.gauss(0, 1)
    return f"{datetime.date(2024, 1, 1) + datetime.timedelta(day)},{value:.1f}"


def topic() -> str:
    phrases = {
        "money": ["high prices", "a tax cut"],
        "sport": ["a late goal", "the final"],
        "weather": ["heavy rain", "fog"],
    }
    labels = generator.sample(list(phrases), pick([1, 2]))
    return pick([" in ", " after "]).join(pick(phrases[label]) for label in labels) + "," + "|".join(labels)


def rating() -> str:
    stars, word = pick(list(enumerate(["dreadful", "poor", "decent", "good", "superb"], 1)))
    return f"A {word} {pick(['hotel', 'meal', 'room', 'view'])},{stars}"


write("entities.conll", [sentence() for _ in range(120)])
write("numbers.csv", ["source,target", *(f"{n},{spelt(n)}" for n in range(20, 1000) if n % 100 >= 20)])
write("stories.txt", [story() for _ in range(800)])
write("questions.jsonl", [question() for _ in range(200)])
write("load.csv", ["date,load", *map(load, range(300))])
write("topics.csv", ["text,labels", *(topic() for _ in range(200))])
write("ratings.csv", ["text,value", *(rating() for _ in range(200))])
