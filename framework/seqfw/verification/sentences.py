"""Ordinary inputs, for judging a model that came with no data."""

from collections.abc import Sequence

from seqfw.prediction.answers import Row

_QUESTIONS = {
    "Where did Maria Lopez work?": "Maria Lopez worked at Siemens before she moved to Berlin in 2019.",
    "By how much did the shares fall?": "Shares of the bank fell by 3% on Tuesday, the United Nations said.",
    "Why do I want my money back?": "I want my money back, because the parcel arrived broken!",
    "Which part of the film was wonderful?": "I loved this film, and the ending was wonderful.",
    "When does the museum open?": "The museum opens at nine o'clock, and the garden is free to visit.",
    "Who wrote the report?": "The report was written by David Okafor, a doctor from Lagos.",
    "How long is the bridge?": "The new bridge over the Danube is 840 metres long.",
    "What do bees collect?": "Bees collect nectar, and carry it back to the hive.",
    "Which team won the final?": "Brazil won the final after a thrilling second half.",
    "What was the soup like?": "The soup was cold, and nobody came to apologise.",
    "How much does the ticket cost?": "The ticket costs twelve euros, which is a real bargain.",
    "Who founded the company?": "Yuki Tanaka founded the company in a garage near Osaka.",
    "What closed the airport?": "A snowstorm closed the airport, and thousands were left stranded.",
    "How many people live on the island?": "About 4,500 people live on the island all year round.",
    "What should I press to reset the router?": "To reset the router, press the red button until the light blinks.",
    "In which year did the war end?": "The war ended in 1648, after years of hunger and disease.",
    "Where is the hotel?": "The lovely little hotel is in Lisbon, and we would gladly stay again.",
    "What does the battery need?": "The battery needs a new charger, and the screen is a disgrace.",
    "Which instrument does Priya play?": "Priya plays the cello beautifully in the London Symphony Orchestra.",
    "At what temperature does water boil?": "At sea level, water boils at 100 degrees Celsius.",
}
_ELSEWHERE = (
    "Das Wetter ist heute schön, aber morgen soll es in München regnen.",
    "这家餐厅的菜很好吃，但是服务太慢了。",
    "Le train pour Marseille est parti avec une heure de retard.",
    "Вчера Анна купила в Москве отличную книгу.",
)


def ordinary_rows(names: Sequence[str]) -> list[Row]:
    """Texts of one to five sentences. A model that reads two gets a question, and a passage that answers it: where
    a model can only guess, any rounding changes its guess."""
    sentences, rows = list(_QUESTIONS.values()), []
    for size in range(1, 6):
        for number, question in enumerate(_QUESTIONS):
            first = number - number % size  # so that the answer's place varies
            passage = " ".join((sentences * 2)[first : first + size] if names[1:] else (sentences * 2)[number:][:size])
            rows.append(dict.fromkeys(names[:-1], question) | {names[-1]: passage})
    return rows if names[1:] else [*rows, *({names[0]: text} for text in (*_QUESTIONS, *_ELSEWHERE))]
