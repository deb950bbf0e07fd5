"""Writes the built-in restaurants: invented items, spread as a real database's are.

Only counts are taken from the real one: items by area and price range, and items by food.
Phone numbers come from the range that Ofcom keeps for fiction, and ZZ is not a postal area.

Usage: python -m scripts.invent_restaurants REAL_DOMAIN_DIR > venues.csv
"""

import random
import sys
from itertools import product
from pathlib import Path

from codriver.domain.domain import load_domain
from codriver.domain.table import write_csv

FIRST = (
    "Amber Brass Cobalt Drowsy Emerald Flint Gilded Hazel Indigo Jolly Linen Mossy Pewter Velvet"
)
SECOND = "Anvil Badger Compass Dovecote Ferret Heron Ladle Marten Orchard Pelican Quill Thimble"
STREETS = "Alder Bellows Cooper Drover Elmsway Fuller Glebe Harrow Larkspur Tanner Weaver"

if __name__ == "__main__":
    real = load_domain(Path(sys.argv[1])).items.rows
    chance = random.Random(0)
    places = sorted((row["area"], row["pricerange"]) for row in real)
    foods = sorted(row["food"] for row in real)
    chance.shuffle(places)
    chance.shuffle(foods)
    names = sorted(chance.sample(list(product(FIRST.split(), SECOND.split())), len(real)))
    numbers = chance.sample(range(1000), len(real))
    rows = [
        [
            f"The {' '.join(name)}",
            area,
            food,
            price,
            f"{chance.randint(1, 120)} {chance.choice(STREETS.split())} Street",
            f"01632 960{number:03}",
            f"ZZ{chance.randint(1, 5)} {chance.randint(1, 9)}{''.join(chance.sample('ABDEH', 2))}",
        ]
        for name, (area, price), food, number in zip(names, places, foods, numbers, strict=True)
    ]
    header = ["name", "area", "food", "pricerange", "addr", "phone", "postcode"]
    sys.stdout.write(write_csv(header, rows))
