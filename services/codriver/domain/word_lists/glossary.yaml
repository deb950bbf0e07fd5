# General English that the importer draws on for a new domain's roles, synonyms and wording.
# A heading is compared without its spaces and punctuation, and then by its last word.

name_columns: [name, title]
id_columns: [id, uuid, key, index, row]

# What the things are, with the headings that give it away. The word itself as a heading does too.
items:
  restaurant: [food, cuisine]
  hotel: [stars, starrating, checkin, roomtype]
  laptop: [ram, cpu, processor]
  clinic: [specialty, speciality, specialism]
  book: [author, isbn]
  film: [director]
  car: [fuel, transmission, gearbox]
  course: [tutor, instructor, credits]
  place: [address, addr, area, city, town, district, neighbourhood, neighborhood, postcode, region]
  product: [brand, manufacturer, sku]

# A heading's last word, and how a value is then said.
units: {gb: "{value} GB", tb: "{value} TB", mb: "{value} MB", ghz: "{value} GHz", kg: "{value} kg",
        g: "{value} g", lb: "{value} lb", lbs: "{value} lb", cm: "{value} cm", mm: "{value} mm",
        km: "{value} km", miles: "{value} miles", in: "{value} inches", inch: "{value} inches",
        inches: "{value} inches", min: "{value} minutes", mins: "{value} minutes",
        minutes: "{value} minutes", usd: "{value} dollars", eur: "{value} euros",
        gbp: "{value} pounds"}

# The first word of a yes-or-no heading, and how yes and no are said with the rest.
verbs:
  has: [with, without]
  is: [that is, that is not]
  accepts: [that accepts, that does not accept]
  accepting: [that accepts, that does not accept]
  takes: [that takes, that does not take]
  allows: [that allows, that does not allow]
  offers: [that offers, that does not offer]
  serves: [that serves, that does not serve]
  includes: [that includes, that does not include]
  open: [that is open, that is not open]
  in: [that is in, that is not in]

adjective_endings: [ed, able, ible, friendly, proof, free, less, ic, online, vegan]

columns:
  - headings: [area, district, neighbourhood, neighborhood, quarter]
    role: search
    words: [area, part of town, part of the town, part of the city, side of town, location,
            district, neighbourhood, neighborhood, where is it, where is]
    any: [anywhere, any part, wherever]
    question: What part of town do you have in mind?
    phrase: in the {value} area
    answer: "{name} is in the {value} area."
  - headings: [county, country, state, region]
    question: Which {label} should it be in?
    phrase: in {value}
    answer: "{name} is in {value}."
  - headings: [city, town, village, location]
    words: [city, town, location, where is it, where is]
    any: [anywhere, wherever]
    question: Which {label} should it be in?
    phrase: in {value}
    answer: "{name} is in {value}."
  - headings: [near]
    role: search
    label: nearest landmark
    words: [landmark, close to, nearby]
    question: What should it be near?
    phrase: near {value}
    answer: "{name} is near {value}."
  - headings: [food, cuisine, foodtype]
    role: search
    label: kind of food
    words: [food, cuisine, type of food, food type]
    question: What kind of food would you like?
    phrase: serving {value} food
    answer: "{name} serves {value} food."
  - headings: [pricerange, priceband, pricelevel, pricetier, budget]
    role: search
    label: price range
    words: [price, priced, cost, how much, how expensive]
    means: &prices {low: cheap, medium: moderate, mid: moderate, high: expensive, $: cheap,
                    $$: moderate, $$$: expensive, £: cheap, ££: moderate, £££: expensive}
    question: What price range would you like?
    phrase: in the {value} price range
    answer: "{name} is in the {value} price range."
  - headings: [price, cost, fee, rate, rent, fare]
    words: [price, cost, fee, how much, how expensive]
    means: *prices
    phrase: priced {value}
  - headings: [goodformeal, meal]
    role: search
    label: meal
    question: Which meal is it for?
    phrase: for {value}
    answer: "{name} is good for {value}."
  - headings: [type, kind, category, style, genre]
    words: [type, kind, sort, category]
    question: What {label} of {item} would you like?
    phrase: of the {value} {label}
  - headings: [brand, make, manufacturer, maker]
    role: search
    words: [brand, manufacturer, maker, who makes]
    phrase: from {value}
    answer: "{name} is made by {value}."
  - headings: [author, artist, director]
    words: [who wrote, who made]
    phrase: by {value}
    answer: "{name} is by {value}."
  - headings: [colour, color]
    role: search
    words: [colour, color]
    phrase: in {value}
  - headings: [stars, starrating]
    role: search
    label: star rating
    words: [stars, star, rating]
    question: How many stars should it have?
    phrase: rated {value}-star
    answer: "{name} is rated {value}-star."
  - headings: [rating, score]
    words: [rating, rated, reviews, how good]
    phrase: rated {value}
  - headings: [bedrooms, beds, bathrooms, rooms, seats, doors, players]
    role: search
    question: How many {label} do you need?
    phrase: with {value} {label}
    answer: "{name} has {value} {label}."
  - headings: [specialty, speciality, specialism, department]
    role: search
    words: [specialty, speciality, specialist, specialise, specialize]
    question: Which {label} do you need?
    phrase: for {value}
  - headings: [language, languages, languagesspoken]
    label: language
    words: [speak, spoken]
    phrase: offering {value}
    answer: "{name} offers {value}."
  - headings: [purpose, use, usage, bestfor, goodfor]
    words: [good for]
    question: What is it for?
    phrase: for {value}
    answer: "{name} is good for {value}."
  - headings: [day, days, weekday]
    label: day
    phrase: on {value}
  - headings: [os, operatingsystem]
    label: operating system
    words: [os, system]
    phrase: running {value}
    answer: "{name} runs {value}."
  - {headings: [ram, memory], label: memory, words: [ram], phrase: "with {value} of memory"}
  - {headings: [storage, disk, ssd], words: [storage, disk], phrase: "with {value} of storage"}
  - {headings: [cpu, processor], label: processor, words: [cpu, chip]}
  - {headings: [screen, screensize, display], label: screen size, words: [screen, display, inch]}
  - {headings: [subject, topic], words: [subject, topic], phrase: "about {value}"}
  - {headings: [level, difficulty], words: [how hard], phrase: "at {value} level"}
  - {headings: [size], words: [how big, how large], phrase: "in size {value}"}
  - {headings: [weight], words: [weigh, how heavy], phrase: "weighing {value}"}
  - {headings: [duration, length, runtime], words: [how long]}
  - {headings: [battery, batterylife], label: battery life, words: [battery]}
  - headings: [allowedforkids, kids, children, childrenallowed, kidfriendly, childfriendly,
               familyfriendly]
    label: policy on children
    words: [kids, children, child friendly, family friendly]
    question: Should it allow children?
    when_yes: that allows children
    when_no: that does not allow children
  - headings: [pets, petsallowed, petfriendly, dogs, dogsallowed, dogfriendly]
    label: policy on pets
    words: [pets, dogs, pet friendly, dog friendly]
    question: Should it allow pets?
    when_yes: that allows pets
    when_no: that does not allow pets
  - headings: [wheelchair, wheelchairaccess, wheelchairaccessible, accessible, stepfree]
    label: wheelchair access
    words: [wheelchair, accessible, step free, disabled access]
  - {headings: [parking, carpark], words: [parking, car park]}
  - {headings: [wifi, internet], words: [wifi, internet, wireless]}
  - {headings: [pool, swimmingpool], words: [pool, swimming]}
  - headings: [addr, address, streetaddress, street]
    role: detail
    label: address
    words: [where is it, where it is, where is that, where is, wheres, where are they, located,
            directions]
  - headings: [phone, telephone, tel, phonenumber, telephonenumber, phoneno, telno, mobile,
               contactnumber]
    role: detail
    label: phone number
    words: [phone, telephone, telephone number, number, call them]
  - headings: [postcode, postalcode, zip, zipcode]
    role: detail
    label: postcode
    words: [post code, postal code, zip, zip code]
  - {headings: [email, emailaddress], role: detail, label: email address, words: [email, mail]}
  - headings: [website, url, web, link, homepage]
    role: detail
    label: website
    words: [web address, web page, url, link]
  - headings: [hours, openinghours, openhours, openingtimes]
    role: detail
    label: opening hours
    words: [hours, opening times, when is it open, when are they open, when does it open,
            when do they open, when does it close, when do they close, what time]
    answer: "{name} is open {value}."
  - headings: [description, notes, comments, summary, about]
    role: detail
    label: description
    words: [describe, notes, tell me more, more details, more information]
    answer: "{name}: {value}"
  - headings: [signature]
    role: detail
    label: signature dish
    words: [speciality, specialty, best dish]

# Words for one thing. A value that is among them gets the others as its synonyms.
values:
  - [cheap, inexpensive, budget, affordable, low cost, cheaper, cheapest, cheaply, economy]
  - [moderate, moderately, moderately priced, mid range, mid priced, medium priced,
     reasonably priced]
  - [expensive, pricey, upmarket, upscale, high end, fancy, posh, luxury, premium]
  - [centre, center, central, city centre, city center, town centre, town center, downtown,
     middle of town]
  - [north, northern]
  - [south, southern]
  - [east, eastern]
  - [west, western]
  - [harbour, harbor]
  - [seaside, beach, by the sea]
  - [barbecue, barbeque, bbq]
  - [gastropub, pub]
  - [seafood, fish]
  - [steakhouse, steak]
  - [vegetarian, veggie]
  - [bed and breakfast, b and b, bnb]
  - [apartment, flat]
  - [grey, gray]
  - [small, smaller, compact]
  - [large, larger, big, bigger]
  - [beginner, novice, introductory]
  - [advanced, expert]
  - [children, kids]
  - [petrol, gasoline]
  - [automatic, auto]
  - [macos, mac]
  - [gaming, games]
  - [science fiction, sci fi]
  - [dentistry, dental, dentist, teeth]
  - [paediatrics, pediatrics, paediatrician, pediatrician, paediatric, pediatric]
  - [dermatology, dermatologist, skin]
  - [cardiology, cardiologist, heart]
  - [physiotherapy, physiotherapist, physio, physical therapy]
  - [ophthalmology, ophthalmologist, eyes]
  - [general practice, gp, family doctor, family medicine]
  - ["1", one]
