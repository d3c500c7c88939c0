"""The workbench without a browser: a client that fills in the forms that a page really holds."""

import json
import tomllib
from html.parser import HTMLParser
from urllib.parse import urljoin

from discreet.workbench.app import create_app
from discreet.workbench.guard import Guard
from discreet.workbench.project import Project


class Shown(HTMLParser):
    """A page's words, its forms' hidden fields, and its faults by the ID of their field."""

    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.address = response.status_code, response.text, response.request.url
        self.forms, self.tags, self._words = [], [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        if tag == "form":
            self.forms.append({})
        elif attributes.get("type") == "hidden":
            self.forms[-1][attributes["name"]] = attributes["value"]
        self._words.append(" " * (tag in ("p", "td", "th", "dd", "dt", "li", "h2", "option")))

    def handle_data(self, data):
        self._words.append(data)

    def form(self, do, *place):
        wanted = (each for each in self.forms if each.get("do") == do)
        return next(each for each in wanted if not place or json.loads(each["place"]) == list(place))

    def attribute(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    @property
    def invalid(self):
        """The names of the fields that have a fault beside them."""
        return [attributes["name"] for _, attributes in self.tags if "aria-invalid" in attributes]


class Bench:
    def __init__(self, folder, *paths):
        self.project, self.guard = Project(folder), Guard(8123)
        self.project.open(paths)
        self.client = create_app(self.project, self.guard).test_client()

    @property
    def spec(self):
        return tomllib.loads(self.project.spec.read_text("utf-8"))

    def request(self, path, method="GET", **options):
        options.setdefault("headers", {"Origin": self.guard.origin} if method == "POST" else {})
        return self.client.open(urljoin(self.guard.address, path), method=method, follow_redirects=True, **options)

    def get(self, path):
        """The page once none of its work is pending."""
        return self.settled(Shown(self.request(path)))

    def settled(self, page):
        while "data-pending" in page.html:
            page = Shown(self.request(page.address))
        return page

    def send(self, page, do, *place, **fields):
        answer = Shown(self.request(page.address, "POST", data=page.form(do, *place) | fields))
        return self.settled(answer) if answer.status == 200 else answer

    def add(self, name, relationship="external", needs="aggregates"):
        page = self.get("recipients?new=1")
        return self.send(page, "add", name=name, relationship=relationship, needs=needs, purpose="A study")

    def make(self, name):
        return self.send(self.get(f"decide/{name}"), "make")

    def approve(self, page, **answers):
        grounds = {"lawful_basis": "Consent", "necessity": "Less would not do", "roles": "Analysts, Actuaries"}
        return self.send(
            page, "sign", **{"decision": "approve", "name": "Lead", "acknowledge": "on"} | grounds | answers
        )

    def close(self):
        self.project.worker.close()
