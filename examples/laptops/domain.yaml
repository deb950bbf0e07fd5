format: 1
item: laptop
venues: venues.csv
slots:
  model:
    role: name
    phrase: called {value}
  brand:
    role: search
    label: brand
    words: [manufacturer, maker, who makes]
    question: Which {label} would you like? For example, Alder, Norvik or Quillon.
    phrase: from {value}
    answer: '{name} is made by {value}.'
    values: [Alder, Norvik, Quillon, Tessera]
  purpose:
    role: search
    label: purpose
    words: [good for]
    question: What is it for? For example, business, gaming or study.
    phrase: for {value}
    answer: '{name} is good for {value}.'
    values: [business, gaming, study]
    synonyms:
      gaming: [games]
  price_range:
    role: search
    label: price range
    words: [price, priced, cost, how much, how expensive]
    question: What price range would you like? For example, mid-range, premium or budget.
    phrase: in the {value} price range
    answer: '{name} is in the {value} price range.'
    values: [mid-range, premium, budget]
    synonyms:
      mid-range: [moderate, moderately, moderately priced, mid range, mid priced, medium priced, reasonably
          priced, medium]
      premium: [expensive, pricey, upmarket, upscale, high end, fancy, posh, luxury]
      budget: [cheap, inexpensive, affordable, low cost, cheaper, cheapest, cheaply, economy]
  ram_gb:
    role: search
    ask: false
    label: memory
    words: [ram, gb]
    question: Which {label} would you like? For example, 8, 16 or 32.
    phrase: with {value} GB of memory
    answer: The {label} of {name} is {value} GB.
    values: ['8', '16', '32']
  colour:
    role: search
    ask: false
    label: colour
    words: [color]
    question: Which {label} would you like? For example, black, silver or blue.
    phrase: in {value}
    values: [black, silver, blue]
    answer: The {label} of {name} is {value}.
  touchscreen:
    role: search
    ask: false
    label: touchscreen
    question: Would you like one with touchscreen?
    phrase: '{value}'
    answer: '{name} is one {value}.'
    values: ['no', 'yes']
    spoken:
      'yes': with touchscreen
      'no': without touchscreen
  weight_kg:
    role: detail
    label: weight
    words: [weigh, how heavy, kg]
    phrase: weighing {value} kg
    answer: The {label} of {name} is {value} kg.
  battery_life:
    role: detail
    label: battery life
    words: [battery]
  price:
    role: detail
    label: price
    words: [cost, fee, how much, how expensive]
    phrase: priced {value}
wording:
  welcome: Hello. What kind of {item} are you looking for?
  offer: '{name} is a good {item} {wishes}.'
  unknown: I do not have the {label} of {name}.
  canthelp: Sorry, I know of no {item} {wishes}.
  exhausted: Sorry, I know of no other {item} {wishes}.
  confirm: So, one {wishes}. Is that right?
  confirm_any: So any {label} will do. Is that right?
  select: Would you like one {wishes}?
  any: with any {label}
  reqmore: What else can I help you with?
  go_ahead: Go ahead. You can ask about this {item}, or for another.
  repeat: Sorry, I did not catch that. Could you say it again?
  hold_on: One moment, please.
  bye: Thank you for calling. Goodbye.
