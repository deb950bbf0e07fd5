# Every item here is invented. Most foods have no item, as in a real town.
format: 1
item: restaurant
venues: venues.csv
slots:
  name:
    role: name
    phrase: called {value}
  area:
    role: search
    label: part of town
    words: [part of the city, side of town, location, district]
    question: What part of town do you have in mind?
    phrase: in the {value} of town
    answer: "{name} is in the {value} of town."
    values: [centre, north, south, east, west]
    synonyms:
      centre: [center, central, downtown]
      north: [northern]
      south: [southern]
      east: [eastern]
      west: [western]
  food:
    role: search
    label: kind of food
    words: [cuisine, type of food, food type]
    question: What kind of food would you like?
    phrase: serving {value} food
    answer: "{name} serves {value} food."
    values: [
      afghan, african, albanian, algerian, argentinian, armenian, asian oriental, australian,
      austrian, balkan, bangladeshi, barbecue, belgian, bolivian, brazilian, british, bulgarian,
      burmese, cajun, cambodian, canadian, caribbean, chilean, chinese, colombian, creole,
      croatian, cuban, cypriot, czech, danish, dutch, egyptian, ethiopian, european, filipino,
      finnish, french, gastropub, georgian, german, ghanaian, greek, hawaiian, hungarian,
      icelandic, indian, indonesian, international, iraqi, irish, italian, jamaican, japanese,
      kenyan, korean, kurdish, laotian, lebanese, malaysian, maltese, mediterranean, mexican,
      modern european, mongolian, moroccan, nepalese, nigerian, north american, norwegian,
      pakistani, persian, peruvian, polish, portuguese, romanian, seafood, senegalese, serbian,
      spanish, swedish, swiss, syrian, taiwanese, thai, tibetan, tunisian, turkish, ukrainian,
      vegan, vietnamese,
    ]
    synonyms:
      asian oriental: [asian, oriental]
      barbecue: [barbeque, bbq]
      british: [english]
      gastropub: [gastro pub, pub]
      indian: [curry]
      italian: [pizza, pasta]
      japanese: [sushi]
      north american: [american]
      seafood: [sea food, fish]
      spanish: [tapas]
  pricerange:
    role: search
    label: price range
    words: [price, prices, cost, how much, how expensive]
    question: Would you like something cheap, moderate or expensive?
    phrase: in the {value} price range
    answer: "{name} is in the {value} price range."
    values: [cheap, moderate, expensive]
    synonyms:
      cheap: [inexpensive, budget, affordable, cheaper]
      moderate: [moderately, moderately priced, mid range, medium, reasonably priced]
      expensive: [pricey, upmarket, high end, fancy, posh]
  addr:
    role: detail
    label: address
    words: [where is it, where it is, where is that, where is, located, directions]
    answer: "{name} is at {value}."
  phone:
    role: detail
    label: phone number
    words: [telephone, telephone number, number]
  postcode:
    role: detail
    words: [post code, postal code, zip code]
wording:
  welcome: Hello. I can find you a restaurant by area, food or price. What would you like?
