"""Themes for wterm's own parts. Panes always keep the outer terminal's colours."""

from dataclasses import replace

from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from app.terminal.ghostty.screen import is_dark
from app.ui.tty.colours import OuterColours

_FROM_OUTER = ("auto", "dark", "light")
_SELECTION = Color(80, 150, 240)
NAMES = (*_FROM_OUTER, *sorted(name for name in BUILTIN_THEMES if not name.startswith("ansi")))


def theme_named(name: str, outer: OuterColours) -> Theme:
    """Each has two more colours, for the bars and for lines."""
    if name not in _FROM_OUTER:
        theme = BUILTIN_THEMES[name]
        colours = theme.to_color_system().generate()
        shades = _shades(Color.parse(colours["background"]), Color.parse(colours["foreground"]))
        return replace(theme, name=f"wterm-{name}", variables=theme.variables | shades)
    if name != "auto" and is_dark(outer.background) != (name == "dark"):
        outer = OuterColours(name)
    theme = BUILTIN_THEMES["ansi-dark" if outer.dark else "ansi-light"]
    background, foreground = Color(*outer.background), Color(*outer.foreground)
    shades = _shades(background, foreground)
    variables = {
        "scrollbar": shades["line"],
        "scrollbar-background": "ansi_default",
        "scrollbar-background-hover": "ansi_default",
        "scrollbar-background-active": "ansi_default",
        "border-blurred": shades["line"],
        "block-cursor-background": background.blend(_SELECTION, 0.3).hex,
        "block-cursor-foreground": foreground.hex,
    }
    return replace(
        theme,
        name=f"wterm-{background.hex[1:]}-{foreground.hex[1:]}",
        primary="ansi_bright_blue" if outer.dark else "ansi_blue",
        warning="ansi_yellow",
        variables=theme.variables | shades | variables,
    )


def _shades(background: Color, foreground: Color) -> dict[str, str]:
    amounts = {"bar": 0.1, "line": 0.32, "bar-quiet": 0.68, "bar-text": 1.0}
    return {name: background.blend(foreground, amount).hex for name, amount in amounts.items()}
