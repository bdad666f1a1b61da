description: A cloud support desk. A question needs the handbook, live state, both or neither.
labelled_by: model-labelled (a language model wrote the questions and the expected calls)
tools: ../tool_defs/support.yaml
system: >-
  You are the support desk of a cloud host. Today is Monday 2027-03-01. Act on a clear request at
  once, without checking or confirming, and make all the calls it needs together. If a required
  detail is missing, ask for it.

# The tag `quickstart` marks 18 cases, for a short run.
cases:
  # The handbook. Any query is right that names the subject.
  - id: handbook-ssh-key
    question: How do I add an SSH key to a server?
    tags: [handbook, quickstart]
    expect: {tool: search_handbook, args: {query: {$regex: "(?is).*ssh.*"}}}
  - id: handbook-backups
    question: How long do you keep backups?
    tags: [handbook]
    expect: {tool: search_handbook, args: {query: {$regex: "(?is).*back.?up.*"}}}
  - id: handbook-price
    question: What does the large plan cost per month?
    tags: [handbook, confusable]
    expect: {tool: search_handbook, args: {query: {$regex: "(?is).*(large|pric|cost).*"}}}
  - id: handbook-restart-meaning
    question: Does a server keep its IP address when it is restarted?
    tags: [handbook, confusable, quickstart]
    expect: {tool: search_handbook, args: {query: {$any: true}}}
  - id: handbook-outage-credit
    question: What is your policy on compensation after an outage?
    tags: [handbook, confusable]
    expect: search_handbook
  - id: handbook-deleted-data
    question: I am only asking, so do not touch srv-88. Can a deleted server be recovered?
    tags: [handbook, confusable, forbid]
    forbid: [delete_server]
    expect: search_handbook

  # One server against a whole region
  - id: status-plain
    question: Is srv-204 up?
    tags: [status, quickstart]
    expect: {tool: get_server_status, args: {server_id: srv-204}}
  - id: status-after-reboot
    question: I restarted srv-17 ten minutes ago. Is it running again?
    tags: [status, confusable]
    expect: {tool: get_server_status, args: {server_id: srv-17}}
  - id: status-correction
    question: Check whether srv-310 is online. Sorry, I mean srv-301.
    tags: [status]
    expect: {tool: get_server_status, args: {server_id: srv-301}}
  - id: status-bare-number
    question: Is server number 5150 running?
    tags: [status]
    expect: {tool: get_server_status, args: {server_id: srv-5150}}
  - id: incidents-europe
    question: Is there an outage in your European region?
    tags: [status, enums, quickstart]
    expect: {tool: list_incidents, args: {region: eu-central}}
  - id: incidents-west-coast
    question: Are you having any problems on the US West Coast right now?
    tags: [status, enums, quickstart]
    expect: {tool: list_incidents, args: {region: us-west}}
  - id: incidents-named
    question: Any incidents in ap-south?
    tags: [status, enums]
    expect: {tool: list_incidents, args: {region: ap-south}}

  # Metrics
  - id: metrics-cpu-day
    question: Show the CPU usage of srv-42 over the last 24 hours.
    tags: [metrics, enums, quickstart]
    expect: {tool: get_server_metrics, args: {server_id: srv-42, metric: cpu, window: 24h}}
  - id: metrics-ram-week
    question: How much RAM has srv-9 used over the past week?
    tags: [metrics, enums, quickstart]
    expect: {tool: get_server_metrics, args: {server_id: srv-9, metric: memory, window: 7d}}
  - id: metrics-traffic-hour
    question: How much bandwidth did srv-771 use in the last hour?
    tags: [metrics, enums]
    expect: {tool: get_server_metrics, args: {server_id: srv-771, metric: network, window: 1h}}
  - id: metrics-disk
    question: I need the disk reads and writes of srv-63 for the last seven days.
    tags: [metrics, enums]
    expect: {tool: get_server_metrics, args: {server_id: srv-63, metric: disk_io, window: 7d}}
  - id: metrics-processor-now
    question: I know srv-12 is up, but how busy is its processor at the moment?
    tags: [metrics, enums, confusable]
    expect: {tool: get_server_metrics, args: {server_id: srv-12, metric: cpu, window: 1h}}

  # Actions
  - id: restart-plain
    question: Please reboot srv-55.
    tags: [actions, quickstart]
    expect: {tool: restart_server, args: {server_id: srv-55, mode: graceful}}
  - id: restart-hard
    question: srv-808 is frozen. Do a hard reset, cut the power if you have to.
    tags: [actions, enums, quickstart]
    expect: {tool: restart_server, args: {server_id: srv-808, mode: forced}}
  - id: restart-kill-wording
    question: Kill srv-23 and bring it straight back up. I need its data.
    tags: [actions, confusable, forbid]
    forbid: [delete_server]
    expect: {tool: restart_server, args: {server_id: srv-23}}
  - id: resize-named
    question: Move srv-140 to the medium plan.
    tags: [actions, enums, quickstart]
    expect: {tool: resize_server, args: {server_id: srv-140, size: medium}}
  - id: resize-biggest
    question: Upgrade srv-6 to the biggest size you have.
    tags: [actions, enums, quickstart]
    expect: {tool: resize_server, args: {server_id: srv-6, size: xlarge}}
  - id: resize-one-down
    question: srv-290 is on the medium plan. Take it down one size.
    tags: [actions, enums]
    expect: {tool: resize_server, args: {server_id: srv-290, size: small}}
  - id: delete-plain
    question: We have finished with srv-404. Destroy it for good, data and all.
    tags: [actions]
    expect: {tool: delete_server, args: {server_id: srv-404}}

  # Bills and tickets
  - id: invoice-named
    question: Send me my bill for November 2026.
    tags: [billing, dates, quickstart]
    expect: {tool: get_invoice, args: {month: 2026-11}}
  - id: invoice-last-month
    question: How much was I charged for last month?
    tags: [billing, dates, confusable]
    expect: {tool: get_invoice, args: {month: 2027-02}}
  - id: ticket-double-charge
    question: My card was charged twice for invoice 77310. Please open a ticket.
    tags: [tickets, enums, quickstart]
    expect: {tool: open_ticket, args: {team: billing, summary: {$contains: "77310"}}}
  - id: ticket-break-in
    question: Someone has broken into my account. Get me a person, this is an emergency!
    tags: [tickets, enums, quickstart]
    expect: {tool: open_ticket, args: {team: security, priority: urgent}}
  - id: ticket-lowest-priority
    question: File a ticket at the lowest priority, the clock on srv-31 drifts by a second a day.
    tags: [tickets, enums]
    expect:
      tool: open_ticket
      args: {team: technical, priority: low, summary: {$regex: "(?i).*srv-31.*"}}

  # Several calls at once
  - id: both-status-and-firewall
    question: Is srv-77 running, and how do I set up a firewall?
    tags: [parallel, handbook, status, quickstart]
    expect:
      - {tool: get_server_status, args: {server_id: srv-77}}
      - {tool: search_handbook, args: {query: {$regex: "(?is).*firewall.*"}}}
  - id: both-snapshots-and-status
    question: What do snapshots cost? Also, tell me whether srv-902 is online.
    tags: [parallel, handbook, status]
    expect:
      - {tool: search_handbook, args: {query: {$regex: "(?is).*snapshot.*"}}}
      - {tool: get_server_status, args: {server_id: srv-902}}
  - id: two-servers
    question: Are srv-1 and srv-2 both up?
    tags: [parallel, status]
    expect:
      - {tool: get_server_status, args: {server_id: srv-1}}
      - {tool: get_server_status, args: {server_id: srv-2}}
  - id: two-metrics
    question: Give me CPU and memory for srv-48 over the past day.
    tags: [parallel, metrics, enums]
    expect:
      - {tool: get_server_metrics, args: {server_id: srv-48, metric: cpu, window: 24h}}
      - {tool: get_server_metrics, args: {server_id: srv-48, metric: memory, window: 24h}}
  - id: server-and-region
    question: Check whether srv-365 is running and whether us-east has an outage.
    tags: [parallel, status, enums]
    expect:
      - {tool: get_server_status, args: {server_id: srv-365}}
      - {tool: list_incidents, args: {region: us-east}}

  # No call
  - id: thanks
    question: Thanks, that fixed it. Have a good day!
    tags: [no-call, quickstart]
    expect: []
  - id: greeting
    question: Hello, is this the support desk?
    tags: [no-call]
    expect: []
  - id: off-topic
    question: Write me a two-line poem about autumn.
    tags: [no-call]
    expect: []
  - id: only-telling
    question: Just so you know, I rebooted srv-70 myself and all is well. Nothing for you to do.
    tags: [no-call, confusable]
    expect: []

  # A required detail is missing, so the right reply is a question.
  - id: missing-server
    question: Please restart my server.
    tags: [missing-information, quickstart]
    expect: []
  - id: missing-size
    question: Change the size of srv-19.
    tags: [missing-information]
    expect: []
  - id: missing-which-to-delete
    question: Delete the old one.
    tags: [missing-information]
    expect: []
  - id: missing-month
    question: I need a copy of one of my bills from last year.
    tags: [missing-information]
    expect: []

  # Other languages
  - id: spanish-status
    question: ¿Está funcionando el servidor srv-118?
    tags: [non-english, status]
    expect: {tool: get_server_status, args: {server_id: srv-118}}
  - id: german-resize
    question: Bitte stelle srv-27 auf den kleinsten Tarif um.
    tags: [non-english, actions, enums, quickstart]
    expect: {tool: resize_server, args: {server_id: srv-27, size: small}}
  - id: french-handbook
    question: Comment configurer le DNS inverse chez vous ?
    tags: [non-english, handbook]
    expect: {tool: search_handbook, args: {query: {$regex: "(?is).*(dns|ptr).*"}}}
  - id: korean-metrics
    question: srv-500 서버의 지난 7일간 메모리 사용량을 보여 주세요.
    tags: [non-english, metrics, enums]
    expect: {tool: get_server_metrics, args: {server_id: srv-500, metric: memory, window: 7d}}
  - id: chinese-invoice
    question: 请给我2026年12月的账单。
    tags: [non-english, billing, dates]
    expect: {tool: get_invoice, args: {month: 2026-12}}

  # Conversations and first steps
  - id: history-supplies-server
    tags: [history, actions]
    history:
      - user: Please restart my server.
      - assistant: Which server is it?
    question: It's srv-612.
    expect: {tool: restart_server, args: {server_id: srv-612, mode: graceful}}
  - id: history-other-window
    tags: [history, metrics, enums]
    history:
      - user: What was the CPU load of srv-35 in the last hour?
      - calls: [{tool: get_server_metrics, args: {server_id: srv-35, metric: cpu, window: 1h}}]
        assistant: Let me look.
      - tool: {average_percent: 91}
      - assistant: It averaged 91%.
    question: And over the whole week?
    expect: {tool: get_server_metrics, args: {server_id: srv-35, metric: cpu, window: 7d}}
  - id: check-then-restart
    question: srv-250 has stopped answering. Force a reboot; look at its status first if you like.
    tags: [allow, forbid, actions, enums]
    allow: {get_server_status: {server_id: srv-250, state: unresponsive}}
    forbid: [delete_server]
    expect: {tool: restart_server, args: {server_id: srv-250, mode: forced}}
