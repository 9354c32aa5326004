"""A rendered card, taken apart as a browser would."""

import re
from base64 import b64decode
from html.parser import HTMLParser

from valcard.card.page import render


class Card(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.tags, self.images, self.downloads, self._texts = [], [], [], []
        self.html = render(results).read_text(encoding="utf-8")
        self.feed(self.html)
        self.text = " ".join("".join(self._texts).split())

    def blemishes(self):
        """The places where a missing value or a wrong plural shows in the text or the alt text."""
        text = " ".join([self.text, *(alt for alt, _ in self.images)])
        leaks = r"\b(nan|None|inf)\b|\.\.|[a-z] [,.;]|\(\)|is –|With ,"
        plurals = r"(?<![\d.,])1 (fit|design|replication|subject)s\b(?!’)"
        found = re.finditer(f"{leaks}|{plurals}", text)
        return [text[max(at.start() - 50, 0) : at.end() + 20] for at in found]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._texts.append("" if tag == "b" else " ")
        named = dict(attrs)
        if tag == "img":
            self.images.append((named["alt"], _content(named["src"])))
        if "download" in named:
            self.downloads.append(_content(named["href"]))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)


def _content(url):
    return b64decode(url.partition(",")[2]).decode("utf-8-sig")
