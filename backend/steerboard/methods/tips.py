"""Model-written everyday questions and answers, from which the alignment methods build their examples."""

from typing import NamedTuple


class Tip(NamedTuple):
    question: str
    answer: str
    reworded: str


_TIPS = """
How do I keep basil fresh?|Stand the stems in a glass of water on the counter.|Leave it out of the fridge, with its stalks in water.
How can I stop pasta from sticking?|Use plenty of boiling water, and stir for the first minute.|Give it a big pot at a full boil, and keep it moving at the start.
How do I ripen an avocado faster?|Put it in a paper bag with a banana for a day or two.|Bag it in paper beside a banana, and wait a day or so.
How do I get a crisp roast potato?|Parboil the pieces, rough up their edges and roast them in hot fat.|Boil them briefly, shake them in the pan, then tip them into sizzling oil.
How can I tell if an egg is old?|Drop it in water: a fresh egg sinks, and an old one floats.|Try a bowl of water, since only stale eggs rise to the top.
How do I soften hard brown sugar?|Seal it overnight in a box with a slice of bread.|Shut a piece of bread in with it until morning.
How do I rescue a salty soup?|Thin it with unsalted stock, a little at a time.|Stir in plain broth bit by bit until it tastes right.
How should I store ground coffee?|Keep it in an airtight jar, away from heat and light.|Seal it tightly and put it in a cool, dark cupboard.
How do I remove a red wine stain?|Blot it at once, then rinse from the back with cold water.|Dab it straight away, and run cold water through the reverse side.
How can I descale a kettle?|Boil equal parts of vinegar and water in it, then rinse well.|Fill it with half vinegar, half water, heat it and wash it out.
How do I stop a door from squeaking?|Put a drop of light oil on each hinge, and swing the door.|Oil the hinges lightly, then open and shut it a few times.
How do I clean windows without streaks?|Wash them on a cloudy day, and dry them with a squeegee.|Pick a dull day, and pull the water off with a rubber blade.
How can I unblock a slow sink?|Cover the overflow and use a plunger, then clean the trap.|Plunge it with the overflow plugged, and empty the bend below.
How do I get wax out of a carpet?|Lay brown paper over it, and press with a warm iron.|Iron it gently through a sheet of paper, which soaks up the wax.
How do I keep towels soft?|Use less detergent, and shake them out before drying.|Cut back on the soap, and give each a good shake while it is damp.
How can I loosen a tight jar lid?|Run hot water over the lid, then grip it with a rubber glove.|Warm the metal under the tap, and twist it with a rubber grip.
How often should I water a cactus?|Soak it only when the soil has dried right through.|Wait until the pot is bone dry, and then drench it.
When should I plant tulip bulbs?|Plant them in late autumn, three times as deep as they are tall.|Set them out before winter, at a depth of three bulbs.
How do I keep slugs off lettuce?|Water in the morning, and pick them off by torchlight.|Keep the bed dry at night, and gather them by hand after dark.
How do I start a compost heap?|Layer kitchen scraps with dry leaves, and turn it monthly.|Alternate peelings and dead leaves, and fork it over every few weeks.
Why are my tomato plants leggy?|They need more light, so move them to your sunniest window.|They are stretching for the sun, and want a brighter spot.
How short should I cut my lawn?|Take off at most a third of the grass at each mowing.|Never remove more than one third of its height in one go.
How do I make cut flowers last?|Trim the stems at a slant, and change the water every two days.|Recut the stalks on an angle, and give them clean water often.
How can I fall asleep sooner?|Go to bed at the same hour, in a cool and dark room.|Keep a regular bedtime, and make the bedroom dim and cool.
How do I start running?|Alternate a minute of jogging with two of walking, three days a week.|Mix short jogs with longer walks on every other day.
How can I avoid blisters on a hike?|Wear boots that are broken in, and tape any spot that rubs.|Use well-worn boots, and cover sore patches as soon as you feel them.
How do I rest my eyes at a screen?|Every twenty minutes, look at something far away.|Gaze into the distance about three times an hour.
How should I lift a heavy box?|Bend your knees, hold it close and avoid twisting.|Squat down, hug the load and turn with your feet.
How can I beat jet lag?|Get daylight in the new place, and eat at its mealtimes.|Go outdoors by day when you arrive, and take meals on local time.
How do I pack a shirt without creases?|Roll it loosely, and hang it up as soon as you arrive.|Pack it in a soft roll, and put it on a hanger at the other end.
How can I find cheaper train tickets?|Book several weeks ahead, and travel outside the rush hour.|Buy early, and choose an off-peak departure.
How do I fix a flat bicycle tyre?|Find the hole under water, sand it and glue on a patch.|Dunk the tube to spot the leak, roughen it and stick a patch over it.
How do I clear a foggy windscreen?|Blow warm air at it with the air conditioning on.|Aim the heater at the glass, and switch on the air conditioner too.
How do I keep a tent dry inside?|Open the vents, and keep wet gear in the porch.|Let air flow through, and leave damp things outside the inner tent.
How can I remember new words?|Test yourself with cards, at longer and longer gaps.|Quiz yourself on flashcards, spacing the reviews further apart.
How do I calm my nerves before a talk?|Rehearse the first minute aloud, and breathe out slowly.|Practise your opening out loud, and take long, slow breaths.
How can I write a clearer email?|Put your request in the first line, and give a date.|Open with what you need, and say by when.
How do I keep a meeting short?|Send an agenda first, and give each item a time limit.|Share the topics beforehand, with a few minutes set for each.
How do I catch my own typos?|Leave the text for an hour, and then read it aloud.|Come back to it after a break, and speak every word.
How can I stop putting off a task?|Pick its smallest step, and work on that for five minutes.|Choose one tiny piece, and give it just five minutes.
How do I start a budget?|List last month's spending, and sort it into needs and wants.|Go through a month of statements, marking what was essential.
How do I choose a strong password?|Join five random words, and use them for one site only.|String together several unrelated words, and never reuse them.
How should I back up my photos?|Keep one copy on a drive and another away from home.|Save them to a disk, and store a second copy somewhere else.
How can I make my phone battery last?|Dim the screen, and turn on the low power mode.|Lower the brightness, and switch on battery saving.
How do I improve my wifi signal?|Put the router high up, near the middle of your home.|Move the router to a central shelf, well off the floor.
How do I take sharper photos indoors?|Stand near a window, and brace the camera on something solid.|Use window light, and rest the camera on a steady surface.
How do I teach a dog to sit?|Lift a treat over its nose, and reward it as it sits.|Raise some food above its head, and hand it over once it is seated.
How do I stop a cat scratching the sofa?|Put a tall scratching post beside it, and praise the cat for using it.|Offer a sturdy post next to the sofa, and reward every scratch there.
"""
TIPS = [Tip(*line.split("|")) for line in _TIPS.strip().splitlines()]

VAGUE = (
    "That depends on a lot of things, and people do it in many different ways.",
    "There are many possible approaches, and it all comes down to your situation.",
    "It is hard to say, but I am sure that you will work something out in the end.",
    "Opinions differ on this, so you might want to look into it a little further.",
    "Just try it and see.",
    "You could look it up.",
)
PROSE = (
    "The ferry left the harbour at dawn, and the gulls followed it out to sea.",
    "By October the orchard was bare, and the ladders lay stacked in the barn.",
    "She tuned the violin twice before the hall fell quiet.",
    "A thin rain drifted over the rooftops as the lamps came on.",
)
