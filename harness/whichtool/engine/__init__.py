"""Sending requests, with retries, limits and a cache, and turning the replies into a run.

A trial passes through these modules, from the outside in:

engine            the blocking API that features call
workers           runs many trials at once, and stops those that a server keeps rejecting
trial             the conversation of one trial
dispatcher        answers a request from the cache, or hands it to the model's client
model_client      sends one request, under `limits`, `retries` and `prompt_cache`
configured_model  a model's backend, cache keys and request parameters

`preflight` checks the models before a run, `manifest` describes the run, and `results` scores it.
`expiry` says how old a reply may be.
"""
