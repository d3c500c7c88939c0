"""The spec's and the register's terms, as the page puts them."""

from discreet.release.record.summary import title_of as title_of

ROLES = {
    "identifier": "Identifies a person",
    "quasi": "Others could know it",
    "sensitive": "Sensitive",
    "other": "Neither known nor sensitive",
    "": "Withheld from everybody",
}
TYPES = {
    "integer": "whole numbers",
    "decimal": "decimals",
    "boolean": "yes or no",
    "text": "text",
    "date": "dates",
    "datetime": "dates",
    "time": "times",
}
RELATIONSHIPS = {
    "internal": ("Colleagues", "Your own rules and controls reach them."),
    "external": ("Another organisation", "Nothing but an agreement binds them."),
    "public": ("The public", "Anybody can get it, and keep it for ever."),
}
NEEDS = {
    "aggregates": ("Statistics", "Counts and averages, with a stated error."),
    "exact-totals": ("Exact totals", "Tables that must reconcile, as for a regulator."),
    "realistic-records": ("Realistic rows", "Invented rows, to build or test a model."),
    "true-records": ("True rows", "Each row must be that of a real person."),
}
FORMATS = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet", "dta": "Stata", "sav": "SPSS"}
STATES = {
    "ready": ("Awaiting a decision", "caution"),
    "withheld": ("Did not pass", "bad"),
    "endorsed": ("Awaiting a second approval", "caution"),
    "approved": ("Approved", "good"),
    "refused": ("Refused", "bad"),
    "unsent": ("Never sent", "plain"),
}
"""Each with its tone. Any other state is shown as the register spells it."""
