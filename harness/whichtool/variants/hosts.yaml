# What MCP hosts do to a server's tools: a prefix, then steps. SERVER stands for the server's name.
# Each was read in the source that it names. None was run, and these rules change often.
claude-code:
  title: Claude Code
  read: 2026-08
  source: its MCP and tool-search docs, and quotations of its skills docs
  prefix: mcp__SERVER__
  steps: truncate:2048+search:5+list-names
  skill_length: 1536
codex:
  title: Codex
  read: 2026-08
  source: openai/codex, codex-rs/tools/src/json_schema and core/src/mcp_tool_exposure.rs
  prefix: mcp__SERVER__
  hyphens: false
  steps: >-
    cut-names:64
    +keep:type,description,enum,items,minItems,properties,required,additionalProperties,
    anyOf,oneOf,allOf,$ref,$defs,definitions
    +schema-limit:5000+search:8
gemini-cli:
  title: Gemini CLI
  read: 2026-08
  source: google-gemini/gemini-cli, packages/core/src/tools
  prefix: mcp_SERVER_
  flags:
    wait_for_previous: >-
      True to start this call only after the earlier calls of this turn have finished, as when it
      needs their results. Otherwise the calls run in parallel.
  steps: cut-names:63,middle
vscode:
  title: VS Code
  read: 2026-08
  source: microsoft/vscode-copilot-chat, toolSchemaNormalizer.ts; microsoft/vscode, McpPrefixGenerator
  prefix: mcp_SERVER_
  server_length: 13
  steps: cut-names:64+drop-at-root:anyOf,oneOf,allOf+tool-limit:128
