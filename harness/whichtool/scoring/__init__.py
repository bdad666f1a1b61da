"""Scoring. A score is a pure function of the case, the tools and the replies.

Read from the outside in: `trial` follows a conversation, `attempt` scores one attempt at a step,
`answer` pairs its calls with the expected ones, `arguments` explains what is wrong with a call, and
`matchers` compares single values. `rates` summarises the scores of many trials.
"""
