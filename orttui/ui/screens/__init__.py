"""One class a screen, composed of widgets."""
