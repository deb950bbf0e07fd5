# General English, for loading a domain and for understanding callers. Apostrophes are left out.

missing: [not available, n/a, "#n/a", "null", unknown, "-"]
totals: [total, totals, sum, grand_total]
yes_values: ["1", "yes", "true", "y"]
no_values: ["0", "no", "false", "n"]

# "One" is more often a pronoun. The importer makes it a synonym where a slot has the value 1.
numbers: {zero: 0, two: 2, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9,
          ten: 10, eleven: 11, twelve: 12, thirteen: 13, fourteen: 14, fifteen: 15, sixteen: 16,
          seventeen: 17, eighteen: 18, nineteen: 19, twenty: 20}

# For a pick from a list: "the second one", "number 2", "I'll take 2".
ordinals: [first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth, eleventh,
           twelfth, thirteenth, fourteenth, fifteenth, sixteenth, seventeenth, eighteenth,
           nineteenth, twentieth]
list_nouns: one option item choice place result
numbering: number option item choice
pick_words: i ill id will would like want take have go for with pick choose please ok okay thanks

# The longest phrase wins, so a kind that stands for no act, such as `idle`, shields its words.
cues:
  affirm: ["yes", yeah, yea, ye, yep, yup, right, correct, sure, exactly, absolutely, definitely,
           thats right, of course, uh huh, indeed]
  negate: ["no", nope, nah, wrong, incorrect, not really, not right, not correct, not quite]
  nothing: [nothing]
  ack: [ok, okay, fine, alright, all right, great, perfect, sounds good]
  hello: [hello, hi, hey, good morning, good afternoon, good evening]
  thankyou: [thanks, thank you, cheers, thx]
  bye: [bye, goodbye, good bye, thats all, that is all, that will be all, thatll be all, see you,
        nothing else, im done, i am done]
  repeat: [repeat, say that again, say it again, come again, pardon, go back, what did you say]
  restart: [start over, start again, restart, reset, from the beginning, new search]
  reqmore: [tell me more, more details, more information, more info]
  reqalts: [anything else, any thing else, something else, somewhere else, anywhere else,
            anyone else, someone else, what else, another, other, others, any other, any others,
            any more, alternative, alternatives, different, next one, next, not that one,
            dont like that, dont like it, dont want that, more options, is there anything else,
            is there any other, are there any other, are there any others,
            do you have anything else, do you have any other, do you have any others]
  suggest: [how about, what about, how bout, why not]
  seek: [is there any, are there any, is there anything, do you have any, do you have anything,
         have you got any, have you got anything, is there, are there, do you have, which one,
         which ones, looking for, look for]
  idle: [not sure, right now, next to, next week, next day, no problem, you know]
  any: [any, either, any one]
  dontcare: [anything, anywhere, whatever, whichever, wherever, dont care, do not care,
             dont really care, dont mind, do not mind, dont really mind, doesnt matter,
             does not matter, doesnt really matter, dont matter, no matter, no preference,
             not important, isnt important, not bothered, not fussed, not fussy, not picky,
             dont need, do not need, no need, not needed, not necessary, not required, never mind,
             dont know, do not know, no idea, up to you, you choose, surprise me, regardless]
  not: [not, dont want, do not want, dont like, do not like, anything but, anywhere but, except,
        anything except, anywhere except, without, other than, rather than, instead of,
        apart from, besides, hate, isnt, nothing, neither, nor, never, dont, doesnt, avoid,
        but no, with no, and no, non, dont care for, do not care for]
  or: [or]
  but: [but]
  beyond: [under, over, below, above, less than, more than, fewer than, cheaper than,
           bigger than, smaller than]
  ask: [what, whats, which, how, hows, when, who, tell me, give me, can i have, can i get,
        could i have, could i get, may i have, know]
  check: [is it, is that, is this, does it, does that, does this, do they, are they, is the,
          does the, has it, have they, is he, is she, does he, does she]
  inverted: [is, are, does, do, has]
  named: [called, named]
  called: [called, named, about, at, of, for]

# Prefixes that turn a word into its opposite.
opposites: [un, non, in, im, ir, dis]
shrugs: dont doesnt care matter mind not
articles: a an some
joining: and or nor the any

# Words that hold a sentence together. They are never corrected, and never a name on their own.
grammar: >
  a about after all am an and any are as at be been but by can could did do does for from had has
  have he her here him his how i id if ill im in into is it its ive l m me my no not of off on one
  or our out s she should so some than that thats the their them then there theres these they this
  those to too up us was we were what when where which who why will with would you your

# Everyday words. None is taken for a misspelling, or for a part of a name without another word.
common: >
  able above access across actually add afternoon again against ago ah ahead air allow allowed
  almost alone along already also always another answer anybody anyone anyway apart area around
  arrive ask asked asking available away awesome back bad bar based beautiful because become bed
  before begin behind being believe below best better between big bit black block blue board boat
  body book booking both bottom box boy break bring brother brought brown build building business
  busy buy cafe call calling came cannot cant car card care carry case cash catch cause certain
  chair chance change charge chat cheat check cheer child children choice choose city class clean
  clear close closed closer closest coast cold college come comes coming company cool corner cost
  couldnt count country couple course cover cross current cut dad dark date daughter day days deal
  dear decent decide deep detail details didnt dine dining dinner dish doing done door down drink
  drive during each earlier early ease easier easily easy eat eating eh else end enjoy enough er
  even evening event ever every everybody everyone everything exact example excellent excuse
  expect expense experience explain extensive eye face fact fair fairly fall family fantastic far
  fast father favorite favourite feel feeling few field fill final find finding finish first fit
  floor follow food foot forget form forward found free fresh friend friendly friends front full
  fun further game garden gave general get gets getting girl give given giving glad go goes going
  gone gonna good got great green ground group guess guest guy half hall hand hang happen happy
  hard hardly having head hear heard heart held hell help helpful high hill hmm hold holiday home
  hope hoping hot hotel hour hours house however huge hungry hurry husband idea ideal ideally
  important include including info information inn inside instead interest interested interesting
  internal item job join just keep kept kind kinda kinds kitchen knew known land large last late
  later lead learn least leave leaving left less let lets level life light like liked likely line
  list listen little live lives living local long longer look looked looking looks lose lost lot
  lots love lovely low luck lunch made main make makes making man many market match matter may
  maybe meal mean means meant meet meeting menu middle might mile miles mind mine minute minutes miss mm
  model modern moment money month more morning most mostly mother mouth move much mum music must
  myself near nearby nearest nearly need needed needs new news nice night nights noise none noon
  normal note notes now offer offers office often oh old once ones only open option options order
  outside own page paid pair park part particular partner parts party pass past pay people per
  perhaps person pick piece place places plan plans play please plus point police polite poor
  popular possible possibly post prefer preferably preferred present pretty probably problem
  provide public pull put question quick quickly quiet quite range rate rather reach read ready
  real really reason recommend recommendation red remember rent reserve rest restaurant
  restaurants return ride river road room rooms round run safe said same sat save saw say saying
  says school search searching seat second see seeking seem seems seen sell sells send sense sent
  serve served serves service serving set several shall share shop short show shut side sign
  similar simple since single sir sister sit site sleep slow small somebody someone something
  sometimes somewhere son soon sorry sort sought sound sounds space speak special specific spend
  spot stand standard start state station stay staying step still stop store story street stuff
  style such suggest suggestion suit suitable super suppose system table take takes taking talk
  team tell test text thank thing things think thinking third though thought through time times
  today together told tomorrow tonight took top total toward town train travel tried trip true try
  trying turn type types uh um understand unless until upon use used useful using usual usually
  value venue very view visit wait waiting walk walking wanna want wanted wanting wants warm wasnt
  watch water way wear week weekend weeks welcome well went whats wheres whether while white whole
  whose wide wife wish within woman wonder wonderful wondering wont word work working works worry
  worse worst worth wouldnt wow write year years yet young youre yours
