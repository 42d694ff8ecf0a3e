"""The colours of the browser and the contact sheet. Importing them does not load Matplotlib."""

# Okabe and Ito's colours and some of Paul Tol's. None is green: that is kept for marked frames.
SCENE_COLOURS = ("#0072B2", "#E69F00", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#5B35A8", "#882255")
