"""All that the page or the widget should now show."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from sqlite3 import Row
from typing import Any

from bayes_infotuple.study.forms.form import Answer, Shown
from bayes_infotuple.study.protocol.issuing import PRACTICE
from bayes_infotuple.study.protocol.sitting import Sitting
from bayes_infotuple.study.protocol.stopping import Stopped, require_open
from bayes_infotuple.study.store.items import items_numbered
from bayes_infotuple.study.store.raters import has_consented


def fingerprint(study_id: str, query: Row) -> str:
    """Of what was shown. A restored backup gives old ids to other queries."""
    facts = (study_id, *(query[name] for name in ("id", "head", "body", "n_ranked")))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Viewer:
    sitting: Sitting
    study_id: str
    address_of: Callable[[Row], str]

    def view(self) -> dict[str, Any]:
        """A stop is no refusal, which would take back the answer that came with the request."""
        (answered, total), sitting = self.sitting.progress(), self.sitting
        settings = sitting.issuer.settings
        if answered == total:
            return {"answered": answered, "total": total, "code": sitting.batches()[-1]["code"]}
        try:
            if settings.consent and not has_consented(sitting.db, sitting.rater):
                if not sitting.batches():
                    require_open(sitting.db, settings)
                return {"answered": answered, "total": total, "consent": settings.consent}
            query = sitting.current()
        except Stopped:
            if total is None:
                return {"answered": answered, "total": None, "closed": True}
            code = {"code": done[-1]["code"]} if (done := sitting.batches()) else {}
            return {"answered": answered, "total": answered, "closed": True, **code}
        last = sitting.previous(query["batch"])
        return {
            "query": self._query(query, answered),
            "previous": last and self._query(last, answered),
            "answered": answered,
            "total": total,
            "task": sitting.issuer.form.for_page,
            "question": sitting.issuer.form.heading,
            "undo": last["id"] if last and last["state"] == "answered" else None,
            "skip": sitting.may_skip(query),
        }

    def _query(self, query: Row, answered: int) -> dict[str, Any]:
        sitting, shown = self.sitting, Shown.of(query)
        form, given = sitting.issuer.form, sitting.standing_answer(query)
        items = list(map(self._item, items_numbered(sitting.db, form.items(shown))))
        found = {"id": query["id"], "shown": fingerprint(self.study_id, query)}
        if query["arm"] == PRACTICE:
            answered = sitting.n_practised(query["batch"])
            found["practice"] = max(sitting.issuer.settings.practice, answered + (given is None))
        if given is not None:
            answer = form.to_page(query, Answer.read(given["ranking"], shown.body))
            found["given"] = answer | {"seconds": given["seconds"], "stamp": given["stamp"]}
        return found | {
            "number": answered + (given is None),
            "ranks": query["n_ranked"],
            "head": items.pop(0) if form.task.has_head else None,
            "body": items,
        }

    def _item(self, item: Row) -> dict[str, str]:
        """A file's label is not sent, since it could sway the rater."""
        if item["file"] is None:
            return {"kind": "text", "text": item["label"]}
        return {"kind": item["media_type"].split("/")[0], "url": self.address_of(item)}
