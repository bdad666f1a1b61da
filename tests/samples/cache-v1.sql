PRAGMA user_version = 1;
CREATE TABLE entries (key BLOB PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO entries VALUES (X'01', '{"text":"","calls":[["find_trains","{}"]],"ending":"done","finish_reason":"tool_calls","model_version":"x","prompt_tokens":62,"completion_tokens":12,"latency":0.0041,"created":1798228434.858}');
