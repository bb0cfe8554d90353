"""A window with a red square in a known place. It prints what happens to it, one event a line."""

import tkinter as tk

window = tk.Tk()
window.geometry("2560x1440+0+0")
window.configure(background="white")
square = tk.Frame(window, background="#ff0000")
square.place(x=2000, y=1000, width=40, height=40)
text = tk.StringVar()
entry = tk.Entry(window, textvariable=text, width=80)
entry.place(x=100, y=100, height=60)


def say(*words):
    print(*words, flush=True)


def clicked(event):
    square.configure(background="#0000ff")
    say("click", event.num)


square.bind("<Enter>", lambda event: say("enter"))
square.bind("<Button>", clicked)
square.bind("<ButtonRelease-1>", lambda event: say("release", event.x_root, event.y_root))
entry.bind("<Button-1>", lambda event: entry.focus_force())
entry.bind("<Key>", lambda event: say("synthetic") if event.send_event else None)
entry.bind("<Return>", lambda event: say("text", text.get()))
entry.bind("<Control-s>", lambda event: say("save"))
text.trace_add("write", lambda *_: say("length", len(text.get())))
window.wait_visibility()
window.update()
say("ready")
window.mainloop()
