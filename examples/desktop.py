"""Flag sarcasm as it is typed. `docs/embedding.md` shows how to freeze it."""

import tkinter as tk
from concurrent.futures import Future, ThreadPoolExecutor

from sarcasm_edge import Detector, Verdict

POLL_MS = 80
COLOURS = {"sarcastic": "#b3261e", "sincere": "#1b6e2d", "unsure": "#666666"}


class App:
    def __init__(self, root: tk.Tk, detector: Detector) -> None:
        self.detector = detector
        # Explaining takes tens of milliseconds, too long for the thread that draws.
        self.worker = ThreadPoolExecutor(1)
        self.pending: Future[Verdict] | None = None
        self.judged = ""
        self.box = tk.Text(root, width=56, height=6, wrap="word", font=("sans", 13), padx=10, pady=10)
        self.box.tag_configure("sentence", background="#ffe0de")
        self.box.pack(fill="both", expand=True)
        self.box.focus_set()
        self.status = tk.Label(root, text="Type a message.", anchor="w", font=("sans", 13), padx=10, pady=6)
        self.status.pack(fill="x")
        self.poll()

    def poll(self) -> None:
        if self.pending and self.pending.done():
            self.show(self.pending.result())
            self.pending = None
        text = self.box.get("1.0", "end-1c")
        if not self.pending and text != self.judged:
            self.judged, self.pending = text, self.worker.submit(self.detector.explain, text)
        self.box.after(POLL_MS, self.poll)

    def show(self, verdict: Verdict) -> None:
        self.status.configure(text=f"{verdict.label}  {verdict.score:.2f}", fg=COLOURS[verdict.label])
        self.box.tag_remove("sentence", "1.0", "end")
        for item in verdict.evidence:
            if verdict.is_sarcastic and item.kind == "sentence":
                self.box.tag_add("sentence", f"1.0+{item.start}c", f"1.0+{item.end}c")


if __name__ == "__main__":
    window = tk.Tk()
    window.title("sarcasm-edge")
    App(window, Detector())
    window.mainloop()
