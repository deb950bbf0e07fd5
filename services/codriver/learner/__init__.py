"""The learner: logged turns in, new weights out."""
