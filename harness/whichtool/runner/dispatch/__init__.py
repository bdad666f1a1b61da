"""From a request to its reply: the cache, the budget, limits and retries."""
