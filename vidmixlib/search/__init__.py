"""Finding where in some video a picture's place is shown. It knows nothing of shots or scenes."""
