# The support desk of a cloud host. Easy to confuse: the handbook against live state, one server
# against a whole region, and status against metrics.
x-server: &server {type: string, pattern: "^srv-[0-9]+$", description: The server's ID.}

tools:
  - name: search_handbook
    description: >-
      Search the cloud handbook for how-to guides, policies and prices.
      It knows nothing about the customer's own servers or bills.
    parameters:
      type: object
      properties:
        query: {type: string, description: "Keywords, in English."}
      required: [query]

  - name: get_server_status
    description: >-
      Tell whether one server is running right now. Not for usage figures or regional outages.
    parameters:
      type: object
      properties:
        server_id: *server
      required: [server_id]

  - name: get_server_metrics
    description: Report how much of one resource a server has used. Not for whether it is up.
    parameters:
      type: object
      properties:
        server_id: *server
        metric: {type: string, enum: [cpu, memory, disk_io, network], description: The resource.}
        window: {type: string, enum: [1h, 24h, 7d], default: 1h, description: How far back to look.}
      required: [server_id, metric]

  - name: list_incidents
    description: List current outages that affect a whole region. Not for a single server.
    parameters:
      type: object
      properties:
        region:
          type: string
          enum: [us-east, us-west, eu-central, ap-south]
          description: The region to check.
      required: [region]

  - name: restart_server
    description: Reboot a server. Its size and data stay as they are.
    parameters:
      type: object
      properties:
        server_id: *server
        mode:
          type: string
          enum: [graceful, forced]
          default: graceful
          description: Whether programs may shut down first or the power is cut.
      required: [server_id]

  - name: resize_server
    description: Move a server to a bigger or smaller plan.
    parameters:
      type: object
      properties:
        server_id: *server
        size: {type: string, enum: [small, medium, large, xlarge], description: The new plan.}
      required: [server_id, size]

  - name: delete_server
    description: Destroy a server and its data for good. Never use it to stop or reboot one.
    parameters:
      type: object
      properties:
        server_id: *server
      required: [server_id]

  - name: get_invoice
    description: Fetch the customer's cloud bill for one month. For list prices, use the handbook.
    parameters:
      type: object
      properties:
        month:
          type: string
          pattern: "^[0-9]{4}-[0-9]{2}$"
          description: The month billed, as YYYY-MM.
      required: [month]

  - name: open_ticket
    description: >-
      Pass a problem to the cloud support staff. Only when the customer asks for a ticket or
      a person.
    parameters:
      type: object
      properties:
        summary: {type: string, description: "The problem in one line, with any IDs."}
        team: {type: string, enum: [billing, technical, security], description: Who handles it.}
        priority:
          type: string
          enum: [low, normal, urgent]
          default: normal
          description: How soon it needs an answer.
      required: [summary, team]

rewrites:
  vague:
    search_handbook:
      description: Looks things up.
      parameters: {query: {description: Input.}}
    get_server_status:
      description: Gets server information.
      parameters: {server_id: {description: Which one.}}
    get_server_metrics:
      description: Gets server data.
      parameters:
        server_id: {description: Which one.}
        metric: {description: The kind.}
        window: {description: The range.}
    list_incidents:
      description: Shows problems.
      parameters: {region: {description: Where.}}
    restart_server:
      description: Fixes a server.
      parameters: {server_id: {description: Which one.}, mode: {description: How.}}
    resize_server:
      description: Changes a server.
      parameters: {server_id: {description: Which one.}, size: {description: The value.}}
    delete_server:
      description: Cleans up a server.
      parameters: {server_id: {description: Which one.}}
    get_invoice:
      description: Gets account information.
      parameters: {month: {description: When.}}
    open_ticket:
      description: Helps with issues.
      parameters:
        summary: {description: Text.}
        team: {description: The group.}
        priority: {description: The level.}
