"""Deepens a theme's text colours until they can be read. Textual's light themes give amber on white."""

from collections.abc import Mapping, Sequence

from textual.color import BLACK, WHITE, Color

_COLOURED = ("foreground", "text-success", "text-error", "text-warning", "text-primary", "text-accent")
# The contrast that WCAG asks of text, and less on the one row under the cursor.
_CONTRAST, _CONTRAST_AT_CURSOR = 4.5, 3.0
_CURSOR_ALPHA = 0.35
_DIM_PERCENT = 60
Grounds = Sequence[tuple[Color, float]]


def _luminance(colour: Color) -> float:
    red, green, blue = (
        value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in colour.normalized
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _is_readable(colour: Color, grounds: Grounds) -> bool:
    for ground, needed in grounds:
        darker, lighter = sorted((_luminance(ground + colour), _luminance(ground)))
        if (lighter + 0.05) / (darker + 0.05) < needed:
            return False
    return True


def readable(variables: Mapping[str, str]) -> dict[str, str]:
    """The theme's variables, and `text-dim`. What is readable already stays, and so do the terminal's own colours."""
    found = {**variables, "text-dim": f"{variables['foreground']} {_DIM_PERCENT}%"}
    if not all(variables[name].startswith("#") for name in ("background", "panel", "primary", *_COLOURED)):
        return found
    background, panel, primary = (Color.parse(variables[name]) for name in ("background", "panel", "primary"))
    cursor = background.blend(primary, _CURSOR_ALPHA)
    grounds = [(background, _CONTRAST), (panel, _CONTRAST), (cursor, _CONTRAST_AT_CURSOR)]
    deepest = BLACK if background.brightness > 0.5 else WHITE
    for name in _COLOURED:
        steps = (Color.parse(variables[name]).blend(deepest, step / 20) for step in range(20))
        found[name] = next((colour for colour in steps if _is_readable(colour, grounds)), deepest).hex
    foreground = Color.parse(found["foreground"])
    for percent in range(_DIM_PERCENT, 101, 2):
        dim = foreground.with_alpha(percent / 100)
        # The cursor changes a row's background only after its text has been blended.
        if _is_readable(dim, grounds[:2]) and _is_readable(background + dim, grounds[2:]):
            break
    found["text-dim"] = dim.hex  # in styled text, a variable cannot hold a colour and a percentage
    if percent > _DIM_PERCENT:
        found["text-muted"] = found["text-disabled"] = dim.hex
    return found
