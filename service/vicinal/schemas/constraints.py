"""Rules that the service enforces, in JSON Schema's words, for the OpenAPI document.

They use `if` and `not`, since SDK generators make a union type of any model that has an `anyOf`.
"""

from pydantic.config import JsonDict

from vicinal.terms import MAX_MAGNITUDE

MEASURABLE: JsonDict = {"minimum": -MAX_MAGNITUDE, "maximum": MAX_MAGNITUDE}
DISTINCT: JsonDict = {"uniqueItems": True}
FROM_1970_TO_8999: JsonDict = {"pattern": "^(19[7-9]|[2-8][0-9][0-9])[0-9]-"}

_EVEN_K: JsonDict = {"type": "integer", "multipleOf": 2}
_NOT_ONE: JsonDict = {"type": "number", "not": {"const": 1}}
_NAMES_TIE_BREAK: JsonDict = {
    "required": ["tie_break"],
    "properties": {"tie_break": {"type": "string"}},
}

CLASSIFYING: JsonDict = {
    "not": {
        "required": ["gamma", "weights"],
        "properties": {"gamma": _NOT_ONE, "weights": {"enum": ["uniform", "distance"]}},
    },
}
EDITING: JsonDict = {
    "if": {"required": ["k"], "properties": {"k": _EVEN_K, "method": {"not": {"const": "tomek"}}}},
    "then": _NAMES_TIE_BREAK,
}
CONDENSING: JsonDict = {
    "not": {
        "required": ["method", "prune"],
        "properties": {"method": {"const": "boundary"}, "prune": {"const": True}},
    }
}
CHANGING: JsonDict = {
    "not": {
        "properties": {
            **{name: {"type": "null"} for name in ("append", "delete_where", "model", "restore")},
            "annotate": {"maxItems": 0},
            "delete": {"maxItems": 0},
            "relabel": {"maxItems": 0},
        }
    }
}
_FILTERS: JsonDict = {
    "required": ["where"],
    "properties": {"where": {"type": ["object", "array"], "minProperties": 1, "minItems": 1}},
}
ERASING: JsonDict = {
    "if": {"required": ["ids"], "properties": {"ids": {"type": "array"}}},
    "then": {"not": _FILTERS},
    "else": _FILTERS,
}
