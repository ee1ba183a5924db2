"""Scripted answers. They test what code does with an answer, and say nothing of what a model would find."""

import re


def fact(quote, text=None, **more):
    text = text or quote
    name = "-".join(re.findall(r"\w+", text.lower())[:6])
    plain = {"why": "", "how_to_apply": "", "name": name, "type": "feedback", "scope": "project"}
    return {"quote": quote, "fact": text, "description": text[:150]} | plain | more


def finding(*facts, always=False):
    """Gives each fact whose quote it is shown; `always`, even one that it is not."""

    def answer(request):
        shape = request.schema["properties"]
        fields = shape["memories"]["items"]["properties"]
        conversation = request.prompt.rpartition("</note>")[2]
        shown = [{"relation": "new", "note": 0} | one for one in facts if always or one["quote"] in conversation]
        given = {"memories": [{field: one[field] for field in fields} for one in shown]}
        if "journal" in shape:
            bullets = ["The user asked for something.", "# The assistant\n### 10:00 did it. <!-- session:x -->"]
            given["journal"] = dict.fromkeys(shape["journal"]["properties"], bullets)
        return given

    return answer


def sent(model):
    return "\n".join(request.prompt for request in model.requests)


def names(proposals):
    return [proposal["reason"].partition(":")[0] for proposal in proposals]
