"""One pipeline for whatever the doctor, a dream, extraction or an agent wants changed.

Each produces findings, whose options are steps. The steps are staged in a plan, the policy says whether that plan may
be applied without review, and what waits is queued until a person decides.
Nothing here writes to a store.
"""
