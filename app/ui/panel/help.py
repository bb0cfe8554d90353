"""Every key of the panel."""

KEYS = {
    "The prompt": (
        ("enter", "Send. During a turn, steer it"),
        ("tab", "Complete, or take a suggestion. During a turn, queue"),
        ("ctrl+j", "A new line; also shift+enter, or \\ and enter"),
        ("@", "Mention a file, or a document as @doc:NAME"),
        ("↑ ↓ ctrl+r", "Earlier prompts, and a search of them"),
        ("→", "Take the rest of an earlier prompt"),
        ("ctrl+v", "Attach the clipboard's image"),
        ("backspace", "In an empty prompt, drop the last attachment"),
        ("ctrl+c", "Clear the prompt, or stop the turn"),
    ),
    "The agent": (
        ("esc", "Stop the turn"),
        ("shift+tab", "Next approval mode. Only /mode reaches “all”"),
        ("ctrl+t", "Take the keyboard of a running command, in a pane"),
        ("ctrl+x", "End computer use, or a debugging run"),
        ("ctrl+s", "Switch to the active pane's project"),
    ),
    "The transcript": (
        ("pageup", "Scroll; also pagedown, and the wheel"),
        ("ctrl+o", "Go through it: enter unfolds, c copies"),
        ("ctrl+y", "Copy a code block"),
        ("click, drag", "Unfold; copy what is covered"),
    ),
}
