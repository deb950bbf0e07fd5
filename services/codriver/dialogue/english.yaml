# English word lists. The importer draws on `columns` for a new domain's synonyms and wording;
# understanding draws on `cues`.

missing: [not available, n/a, "#n/a", "null", unknown, "-"]
yes_values: ["1", "yes", "true", "y"]
no_values: ["0", "no", "false", "n"]
name_columns: [name, title]
id_columns: [id, uuid, key, index, row]

cues:
  affirm: ["yes", yeah, yea, ye, yep, yup, right, correct, sure, exactly, absolutely, thats right]
  negate: ["no", nope, nah, wrong, incorrect, not really, not right, not correct]
  ack: [ok, okay, fine, alright, all right, great, perfect, sounds good]
  hello: [hello, hi, hey, good morning, good afternoon, good evening]
  thankyou: [thanks, thank you, cheers]
  bye: [bye, goodbye, good bye, thats all, that is all, that will be all, see you, nothing else]
  repeat: [repeat, say that again, say it again, come again, pardon, go back]
  restart: [start over, start again, restart, reset, from the beginning]
  reqmore: [tell me more, more details, more information, more info]
  reqalts: [anything else, something else, somewhere else, anywhere else, what else, another,
            other, others, alternative, alternatives, different, next one, next, not that one,
            dont like that, dont like it, dont want that]
  suggest: [how about, what about]
  dontcare: [any, anything, anywhere, whatever, whichever, either, dont care, do not care,
             dont mind, do not mind, doesnt matter, does not matter, dont matter, no preference,
             not important, not bothered, not fussed, dont need, do not need, no need,
             never mind]
  not: [not, dont want, do not want, dont like, do not like, anything but, except, without,
        other than, rather than, instead of, hate, isnt, nothing, neither, nor, never, dont,
        avoid]
  or: [or]
  ask: [what, whats, which, how, tell me, give me, can i have, can i get, could i have,
        could i get, may i have, know]
  check: [is it, is that, is this, does it, do they, are they, is the]
  called: [called, named, about, at, of, for]

# A venue with one of these as its whole name must be introduced ("called Ask") or said alone.
common: [ask, bar, cafe, find, food, good, help, home, house, kitchen, local, menu, one, place,
         range, restaurant, street, table, town, want]

columns:
  - headings: [area, location, district, neighbourhood, neighborhood, region]
    label: area
    words: [part of town, part of the city, side of town, location, district, neighbourhood,
            neighborhood]
    question: What part of town do you have in mind?
    phrase: in the {value} area
    answer: "{name} is in the {value} area."
  - headings: [near]
    label: nearest landmark
    words: [landmark, close to, nearby]
    question: What should it be near?
    phrase: near {value}
    answer: "{name} is near {value}."
  - headings: [food, cuisine, food_type]
    label: kind of food
    words: [food, cuisine, type of food, food type]
    question: What kind of food would you like?
    phrase: serving {value} food
    answer: "{name} serves {value} food."
  - headings: [pricerange, price_range, price_band]
    label: price range
    words: [price, prices, cost, how much, how expensive]
    question: What price range would you like?
    phrase: in the {value} price range
    answer: "{name} is in the {value} price range."
  - headings: [price, cost]
    label: price
    words: [cost, how much]
    phrase: costing {value}
  - headings: [goodformeal, meal]
    label: meal
    words: [meals]
    question: Which meal is it for?
    phrase: for {value}
    answer: "{name} is good for {value}."
  - headings: [allowedforkids, kids, children, childrenallowed]
    label: policy on children
    words: [kids, children, child friendly, family friendly]
    question: Should it allow children?
    answer: "{name} is a {item} {value}."
    when_yes: that allows children
    when_no: that does not allow children
  - headings: [addr, address, street_address]
    label: address
    words: [where is it, where it is, where is that, where is, located, directions]
  - headings: [phone, telephone, tel, phone_number]
    label: phone number
    words: [phone, telephone, telephone number, number]
  - headings: [postcode, post_code, postal_code, zip, zip_code]
    label: postcode
    words: [post code, postal code, zip, zip code]
  - headings: [signature]
    label: signature dish
    words: [speciality, specialty, best dish]

values:
  cheap: [inexpensive, budget, affordable, low cost, cheaper, cheaply]
  moderate: [moderately, moderately priced, mid range, midrange, medium, reasonably priced]
  expensive: [pricey, upmarket, upscale, high end, fancy, posh]
  centre: [center, central, city centre, city center, town centre, downtown]
  north: [northern]
  south: [southern]
  east: [eastern]
  west: [western]
  barbeque: [barbecue, bbq]
  gastropub: [gastro pub, pub]
  seafood: [sea food, fish]
  sea food: [seafood, fish]
  steakhouse: [steak house, steak]
  panasian: [pan asian]
  asian oriental: [asian, oriental]
  north american: [american]
  vegetarian: [veggie]
